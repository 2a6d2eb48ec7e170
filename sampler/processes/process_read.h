/* Reading one process. Whatever it refuses stays unknown, and the rest is still read. */
#pragma once

#include "sampler/processes/tree_state.h"

/* Returns false if the process is gone, or its pid is now another's. Leaves the pids of its
 * children in `tree->found`. */
bool process_read(struct tree *tree, struct process *process, double clock_s);

/* Says, once for each role, that part of a process cannot be read. */
void process_warn_unreadable(struct tree *tree, const struct process *process, const char *code,
                             const char *what);
/* For a process that has gone without a last read. */
void process_release_memory(struct tree *tree, struct process *process);
/* Reads its memory again within a tick, and takes the reading only if it has fallen. */
void process_confirm_memory(struct tree *tree, struct process *process);
