/* Completes the summary once the job has ended. */
#pragma once

#include "proc/allocation.h"
#include "sampler/monitor.h"

/* Takes the recorder over from the monitor. If that did not finish, the totals come from the job's
 * rusage alone, and a warning says so. */
void conclude(struct monitor *monitor);
