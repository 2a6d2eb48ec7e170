/* How one sample of a metric differs from another, and how surely. */
#pragma once

#include "proc/base/array.h"
#include "proc/base/error.h"

struct aggregate {
    enum { AGGREGATE_QUANTILE, AGGREGATE_MEAN, AGGREGATE_FIRST, AGGREGATE_LAST } kind;
    double share;
};
#define AGGREGATE_MEDIAN ((struct aggregate){AGGREGATE_QUANTILE, 0.5})

/* first, last, min, max, mean, median or pNN. NULL is the median. */
MUST_CHECK struct error *aggregate_parse(const char *text, struct aggregate *out);

struct change {
    double base, new, percent;
    double low_percent, high_percent; /* a 95% interval; only a mean and a median have one */
    double p_value;
    bool tested;   /* there were enough runs to */
    int direction; /* of a significant change; otherwise 0 */
    /* The medians differ by far more than most runs scatter. With few runs, one outlier is enough
     * to blind a test, but not this. */
    bool stands_out;
};

/* The values come in order of time, and are left sorted. */
struct change change_between(number_array *base, number_array *new, struct aggregate aggregate);

#define SMALLEST_CHANGE_PERCENT 3.0
/* "better", "worse", "same" or "unclear". */
const char *change_verdict(const struct change *change, double smallest_percent,
                           bool higher_is_better);
