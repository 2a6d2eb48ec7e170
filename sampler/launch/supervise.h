/* The main thread's work while the job runs: passing signals on and waiting for the end. It never
 * reads /proc, so a read that blocks cannot delay either. */
#pragma once

#include "sampler/launch/group_signal_probe.h"
#include "sampler/monitor.h"

/* Blocks the signals that `supervise` takes. Call it just before the launch. */
void supervise_block_signals(void);
enum until {
    UNTIL_RECORDED,           /* the monitor has finished, is stuck or has failed */
    UNTIL_COMMAND_ENDS,       /* or the same, if that comes first */
    UNTIL_COMMAND_ALONE_ENDS, /* with no monitor any more */
};

/* Returns whether the recording is over. */
bool supervise(struct job *job, struct group_signal_probe *probe, struct monitor *monitor,
               enum until until);
/* Waits for a signal, and says whether it went to the whole process group. Gives 0 for SIGCHLD. */
int supervise_next_signal(struct group_signal_probe *probe, bool *to_group);
/* INT, TERM and QUIT; and HUP, unless under nohup. */
bool supervise_asks_to_stop(int signal);
