/* Tells a signal sent to our whole process group from one sent to runprof alone.
 *
 * The two look the same, and forwarding the first would deliver it to the job twice. The witness is
 * a second process in the group that does nothing but say whether it got the signal as well. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* 0 if it could not be started */
    int socket;
};

/* Call it before any thread is made. */
void witness_start(struct witness *witness, char **argv);
/* Waits a moment for the signal, since a batch system signals processes one by one. */
bool witness_saw(struct witness *witness, int signal);
void witness_stop(struct witness *witness);
