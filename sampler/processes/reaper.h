/* Which ancestor reaped a process that vanished between two scans. */
#pragma once

#include "sampler/processes/tree_state.h"

/* Its parent, unless that has ended too and a subreaper of the job's own, such as tini or the first
 * process of a PID namespace, shows the process in its account. NULL if it has no parent. */
struct process *reaper_of(struct tree *tree, const struct process *process);
