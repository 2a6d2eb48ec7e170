/* What a process in a container calls itself, and what it can see. */
#pragma once

#include "proc/procfs.h"

/* The task's id in its own pid namespace, which outside a container is the one given. 0 if it has
 * gone. */
pid_t namespaces_inner_id(struct procfs *fs, struct task_id task);
/* Whether the process is known to have another user, pid or mount namespace than ours. */
bool namespaces_differ(struct procfs *fs, pid_t pid);
