/* The time in which none of a run's GPUs was busy, and what the job did meanwhile. */
#pragma once

#include "analyze/model/budget.h"

/* Zeroed, there was none, or it is not known. */
struct gpu_idle {
    double seconds;
    number_array by_part; /* of the budget; they add up to `seconds` */
};

/* The budget must have its cells. `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *gpu_idle_read(const struct budget *budget, struct gpu_idle *out);
void gpu_idle_deinit(struct gpu_idle *idle);
