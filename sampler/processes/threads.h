/* A process's threads. Switches, run-queue time and children are shown only for each thread. */
#pragma once

#include "sampler/processes/tree_state.h"

/* Call it before each scan. */
void threads_plan_turns(struct tree *tree);
/* Reads the threads that have run, or with `full` all of them, and appends their children to
 * `tree->found`. `status` is the first thread's, if the caller has it. Where many threads have
 * run they take turns, and the process is left `behind`. */
void threads_read(struct tree *tree, struct process *process, const struct process_status *status,
                  bool with_io, bool full);
/* Call it after an exec and before `threads_read`. A thread that calls exec becomes the first, and
 * brings along counters that have been taken already. */
void threads_follow_exec(struct tree *tree, struct process *process);
/* Appends the children of every thread to `tree->found`. */
void threads_list_children(struct tree *tree, struct process *process);
/* Writes what each thread has used since its last row. */
void threads_flush(struct tree *tree, struct process *process);
void threads_end_all(struct tree *tree, struct process *process);
