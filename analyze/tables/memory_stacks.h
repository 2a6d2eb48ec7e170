/* The stacks that were running while memory grew towards its peak. Running then is evidence that a
 * stack did the allocating, not proof. */
#pragma once

#include "analyze/model/run.h"

/* `holders` has the processes that held the peak as its keys. */
MUST_CHECK struct error *memory_stacks_add(const struct run *run, const struct map *holders,
                                           double peak_time_s, struct answer *answer);
