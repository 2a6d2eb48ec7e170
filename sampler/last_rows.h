/* The rows that say how a run ended. */
#pragma once

#include "sampler/monitor.h"

/* Takes the recorder over from the monitor. If that did not finish, the totals come from the job's
 * rusage alone, and a warning says so. */
void last_rows_write(struct monitor *monitor);
