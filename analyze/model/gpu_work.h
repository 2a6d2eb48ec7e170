/* A job that waits while its GPU works is not doing nothing. */
#pragma once

#include "analyze/model/budget.h"

/* The budget, less the time in which the job had or may have had a GPU at work. That takes its
 * cells. Only the parts of `out` are its own, and to be freed, even after a failure. */
MUST_CHECK struct error *budget_without_gpu_work(const struct budget *budget, struct budget *out);
