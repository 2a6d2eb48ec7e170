/* Reading one process. Whatever it refuses stays unknown, and the rest is still read. */
#pragma once

#include "sampler/processes/tree.h"

/* Returns false if the process is gone, or its pid is now another's. Leaves the pids of its
 * children in `tree->found`. */
bool process_read(struct tree *tree, struct process *process, double clock_s);

/* The task through which the process's memory can be read. */
static inline struct task_id process_memory_task(const struct process *process)
{
    return (struct task_id){process->pid, process->memory_tid};
}

/* Says once that part of a process cannot be read. */
void process_warn_unreadable(struct tree *tree, const struct process *process, const char *code,
                             const char *what);
