/* --repeat and --param: every combination of values, several times, each as a run of its own. */
#pragma once

#include "sampler/launch/job.h"
#include "sampler/options.h"

/* Gives the status of the first run that failed, as wait does. */
MUST_CHECK struct error *battery_run(const struct options *options,
                                     const struct inheritance *inheritance, int *status);
