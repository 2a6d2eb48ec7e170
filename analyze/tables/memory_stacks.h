/* The stacks that were running while memory grew towards its peak. They need not hold any of it, so
 * they are given only to scripts, as "growth_stacks". */
#pragma once

#include "analyze/model/run.h"

/* `holders` has the processes that held the peak as its keys. */
MUST_CHECK struct error *memory_stacks_add(const struct run *run, const struct map *holders,
                                           double peak_time_s, struct answer *answer);
