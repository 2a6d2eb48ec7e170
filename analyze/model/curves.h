/* Any series in equal steps of time, knowing only what its source declared. A counter becomes a
 * rate; a level keeps its highest and lowest in each step. */
#pragma once

#include "analyze/model/run.h"
#include "writer/series.h"

struct curve {
    struct series_info info;
    number_array highest, lowest; /* by step; unknown where there is no sample. Equal for a rate */

    double last_s, last_value;
    number_array covered_s;
};

struct curves {
    ARRAY(struct curve) curves;
    double start_s, end_s;
    size_t steps;
    struct series_list list;
};

/* Over the run's window. With no name, every series of the general table. Otherwise each instance
 * of the series with that name, or the column of the tree's table; it is an error if there is none.
 * `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *curves_read(const struct run *run, const char *name, size_t steps,
                                     struct curves *out);
void curves_deinit(struct curves *curves);
#define AUTO_CURVES __attribute__((cleanup(curves_deinit)))

/* Whether any step has a value. */
bool curve_is_known(const struct curve *curve);
/* That of its steps, which for a counter is that of a rate. */
enum unit curve_unit(const struct curve *curve);

/* "gpu.memory_bytes", as the user names it; allocated. */
char *series_name(const struct series_info *info);
/* Its title, or else that name, and whose it is if not the job's; allocated. */
char *series_caption(const struct series_info *info);

/* A counter's pace between two readings; unknown if it was reset. */
static inline double counter_rate(double earlier, double later, double length_s)
{
    return later >= earlier && length_s > 0 ? (later - earlier) / length_s : NAN;
}
