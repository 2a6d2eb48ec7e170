/* The main thread's work while the job runs: passing signals on and waiting for the end. It never
 * reads /proc, so a read that blocks cannot delay either. */
#pragma once

#include "sampler/monitor.h"
#include "sampler/witness.h"

/* Blocks the signals that `supervise` takes. Call it just before the launch. */
void supervise_block_signals(void);
/* Returns when the job has ended and the monitor has finished, is stuck or has failed. */
void supervise(struct job *job, struct witness *witness, struct monitor *monitor);
