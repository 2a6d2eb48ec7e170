/* Tests of ranks, which a slow night or two cannot sway. */
#pragma once

#include "analyze/statistics/student.h"
#include "proc/base/array.h"

/* How far `after` lies above `before`, both sorted: the median of all differences between them
 * (Hodges–Lehmann), with Mann–Whitney's interval. That is unknown if no outcome could be
 * significant. */
struct estimate ranks_shift(const number_array *before, const number_array *after);
/* The median of sorted differences within pairs, by the sign test. Its interval is unknown
 * likewise.
 */
struct estimate ranks_median(const number_array *differences);
