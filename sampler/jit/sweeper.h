/* A process that removes the files that --jit makes the job leave. It is out of the job's process
 * group, so it also does so after runprof is killed, and for programs that outlive runprof. */
#pragma once

#include <sys/types.h>

#include "proc/base/error.h"

/* Zeroed, there is none. */
struct sweeper {
    pid_t pid;
    int socket;
    char *folder; /* for notes and dumps; it goes with the sweeper */
};

/* Call it before any thread is started. */
MUST_CHECK struct error *sweeper_start(struct sweeper *sweeper, char **argv);
/* Says that no file will be read any more, and waits briefly for them to go. */
void sweeper_finish(struct sweeper *sweeper);
