/* Explains a history as stretches that are each flat or a straight line, with steps between.
 *
 * Errors are capped, so that an outlier costs little, and each step or slope must pay for itself.
 * Real noise is correlated from night to night, so each must also be of some size. */
#pragma once

#include "proc/base/array.h"

struct segment {
    size_t first, count;
    double level, slope; /* at its first value, and from each to the next */
    /* Set by step_ranges_find: whether it starts with a step, and the range of its `first`. */
    bool is_step;
    size_t earliest, latest;
};

struct segments {
    ARRAY(struct segment) parts;
    double noise;
};

/* `values` are logarithms, in order of time. `smallest_step` is one too. */
void segments_fit(const double *values, size_t count, double smallest_step, struct segments *out);

static inline double segment_at(const struct segment *segment, size_t index)
{
    return segment->level + segment->slope * ((double)index - (double)segment->first);
}

/* Whether a value is too far from its segment to be noise. */
bool segments_is_outlier(const struct segments *segments, const struct segment *segment,
                         const double *values, size_t index);
