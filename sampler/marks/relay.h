/* A process that passes one of the job's outputs on, and sends runprof a copy.
 *
 * Were runprof itself in the way, its death would kill the job with SIGPIPE. The relay lives until
 * the job closes its end, and drops the copy rather than wait for runprof. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proc/base/error.h"

enum { RELAY_CHUNK_BYTES = 32 << 10 };

struct relay {
    pid_t pid;
    int socket;  /* gives one relay_message for each read. Send it a byte to ask for `caught_up` */
    int job_end; /* a terminal if the target is one, and otherwise a pipe */
};

struct relay_message {
    double time_s; /* on clock_now */
    bool after_gap, caught_up;
    int failure; /* errno, if output could not be passed on */
    char bytes[RELAY_CHUNK_BYTES];
};

/* Call it before any thread is made. The relay blanks its copy of `argv`. */
MUST_CHECK struct error *relay_start(struct relay *relay, int target, char **argv);
