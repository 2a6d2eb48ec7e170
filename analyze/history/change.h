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
    double base, new;
    double percent;                   /* between those; but of pairs, that of a typical pair */
    double low_percent, high_percent; /* a 95% interval; only a mean and a median have one */
    double p_value;
    bool tested;   /* there were enough runs to */
    int direction; /* of a significant change; otherwise 0 */
    /* The medians differ by far more than most runs scatter. With few runs, one outlier is enough
     * to blind a test, but not this. */
    bool stands_out;
    size_t rounds;     /* if the test was of pairs, how many */
    bool in_blocks;    /* the machine's drift was allowed for */
    bool may_be_drift; /* and without that, the change would be significant */
};

/* How the values were come by. */
struct sampling {
    bool depends_on_speed; /* of the machine */
    bool in_blocks;        /* all of one side's runs in a row, and then the other's */
    number_array base_by_round, new_by_round; /* those of the rounds in which both sides ran */
};

/* The values come in order of time, and are left sorted. */
struct change change_between(number_array *base, number_array *new, struct aggregate aggregate);
/* The same, but by pairs where most runs have a partner, and with the interval widened by what the
 * machine may have done. */
struct change change_allowing_for(const struct sampling *sampling, number_array *base,
                                  number_array *new, struct aggregate aggregate);

#define SMALLEST_CHANGE_PERCENT 3.0
/* "better", "worse", "same" or "unclear". */
const char *change_verdict(const struct change *change, double smallest_percent,
                           bool higher_is_better);
