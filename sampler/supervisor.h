/* The main thread's work from the launch on: passing signals on, and waiting. It reads neither
 * /proc nor the store, so neither can delay a signal or the end. */
#pragma once

#include "sampler/launch/group_signal_probe.h"
#include "sampler/launch/supervisor_state.h"
#include "sampler/monitor.h"

struct supervisor {
    struct job *job;
    struct group_signal_probe *probe;
    struct monitor *monitor;
    enum supervisor_state state;
    /* The thread that is being waited for: its count of steps, and when that last changed. */
    unsigned steps;
    double stepped_at_s;
    int stop_signals; /* that came after the job had ended, while waiting for such a thread */
};

/* Returns once the state is `until`. */
void supervise(struct supervisor *supervisor, enum supervisor_state until);
/* For --detach. Returns whether the recording goes on after the command. */
bool supervise_command(struct supervisor *supervisor);
