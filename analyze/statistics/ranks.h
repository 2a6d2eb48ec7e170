/* The Mann–Whitney test, which a slow night or two cannot sway. */
#pragma once

#include "analyze/statistics/student.h"
#include "proc/base/array.h"

/* How far `after` lies above `before`, both sorted: the median of all differences between them
 * (Hodges–Lehmann), with its interval. That is unknown if no outcome could be significant. */
struct estimate ranks_shift(const number_array *before, const number_array *after);
