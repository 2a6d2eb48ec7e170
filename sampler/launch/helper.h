/* The small processes that serve runprof beside the job. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* A fork that waiting for the job's processes does not see, and that neither `killall runprof` nor
 * `pkill -f` reaches. It has every signal blocked. Once there are other threads, the fork may make
 * only system calls. */
pid_t helper_fork(const char *name, char **argv);
void helper_close_all_but(const int *kept, size_t count);
/* Reaps the helpers that have ended, since a container's first process may never do so. */
void helper_reap_ended(void);
