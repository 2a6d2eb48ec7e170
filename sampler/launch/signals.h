/* Taking runprof's signals, and passing them on to the job exactly once. */
#pragma once

#include "sampler/launch/group_signal_probe.h"
#include "sampler/launch/job.h"

/* Blocks the signals that are taken here. Call it just before the launch. */
void signals_block(void);
/* Waits for one for at most that long, and passes it on if the job still runs. Gives 0 for none. */
int signals_forward_next(struct job *job, struct group_signal_probe *probe, double timeout_s);
/* Waits for a signal, and says whether it went to the whole process group. Gives 0 for SIGCHLD. */
int signals_next(struct group_signal_probe *probe, bool *to_group);
/* INT, TERM and QUIT; and HUP, unless under nohup. */
bool signals_asks_to_stop(int signal);
/* Forgets any of those that is pending. */
void signals_discard_stops(void);
/* From here on those end runprof as they would any program. Nothing else frees it from a write to a
 * file system that hangs. Call it only while there is no job to pass them on to. */
void signals_allow_stops(const struct inheritance *inheritance);
