/* Tells a signal sent to our whole process group from one sent to runprof alone.
 *
 * The two look the same, and forwarding the first would deliver it to the job twice. The probe is
 * a second process in the group that does nothing but say whether it got the signal as well. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct group_signal_probe {
    pid_t pid; /* 0 if it could not be started */
    int socket;
};

/* Call it before any thread is made. */
void group_signal_probe_start(struct group_signal_probe *probe, char **argv);
/* Waits a moment for the signal, since a batch system signals processes one by one. */
bool group_signal_probe_saw(struct group_signal_probe *probe, int signal);
void group_signal_probe_stop(struct group_signal_probe *probe);
