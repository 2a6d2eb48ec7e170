/* One measured run, from launch to summary. */
#pragma once

#include "sampler/launch/job.h"
#include "sampler/options.h"

/* Gives the job's status, as wait does. An error means that nothing was launched. A process can
 * do this only once. */
MUST_CHECK struct error *run_measured(const struct options *options,
                                      const struct inheritance *inheritance, int *status);
