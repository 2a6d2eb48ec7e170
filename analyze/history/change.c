#include "analyze/history/change.h"

#include <math.h>

#include "analyze/statistics/ranks.h"
#include "analyze/statistics/summary.h"
#include "proc/base/text.h"
#include "proc/base/units.h"

struct error *aggregate_parse(const char *text, struct aggregate *out)
{
    static const char *const names[] = {"median", "min", "max", "mean", "first", "last"};
    static const struct aggregate named[] = {{AGGREGATE_QUANTILE, 0.5}, {AGGREGATE_QUANTILE, 0},
                                             {AGGREGATE_QUANTILE, 1},   {AGGREGATE_MEAN},
                                             {AGGREGATE_FIRST},         {AGGREGATE_LAST}};
    int index = text ? text_index(text, names, COUNT_OF(names)) : 0;
    double percent;
    if (index >= 0)
        *out = named[index];
    else if (*text == 'p' && parse_number(text + 1, &percent) && percent >= 0 && percent <= 100)
        *out = (struct aggregate){AGGREGATE_QUANTILE, percent / 100};
    else
        return error_format(
            "--agg: '%s' is not first, last, min, max, mean, median or a percentile such as p95",
            text);
    return NULL;
}

static double aggregate_and_sort(number_array *values, struct aggregate aggregate)
{
    if (!values->count)
        return NAN;
    double end = aggregate.kind == AGGREGATE_FIRST ? values->items[0] : *array_last(values);
    numbers_sort(values);
    if (aggregate.kind == AGGREGATE_QUANTILE)
        return sorted_quantile(values, aggregate.share);
    return aggregate.kind == AGGREGATE_MEAN ? numbers_mean(values->items, values->count) : end;
}

static double percent_of(double difference, double base)
{
    return difference == 0 ? 0 : 100 * difference / fabs(base);
}

/* The variance of a sorted sample's median, going by its median absolute deviation. */
static double median_variance(const number_array *values)
{
    AUTO_NUMBERS number_array deviations = {0};
    double median = sorted_quantile(values, 0.5);
    array_each (value, values)
        *array_push(&deviations) = fabs(*value - median);
    return pow(1.4826 * numbers_median(deviations.items, deviations.count), 2) * M_PI_2 /
           (double)values->count;
}

struct change change_between(number_array *base, number_array *new, struct aggregate aggregate)
{
    struct change change = {aggregate_and_sort(base, aggregate),
                            aggregate_and_sort(new, aggregate),
                            NAN,
                            NAN,
                            NAN,
                            NAN};
    change.percent = percent_of(change.new - change.base, change.base);
    if (base->count < 2 || new->count < 2 || aggregate.kind == AGGREGATE_FIRST ||
        aggregate.kind == AGGREGATE_LAST)
        return change;
    struct estimate shift = ranks_shift(base, new);
    /* With three runs a side, no ranking is unlikely enough. */
    if (aggregate.kind == AGGREGATE_MEAN || isnan(shift.low))
        shift = student_difference(base->items, base->count, new->items, new->count);
    change.tested = true;
    change.stands_out = fabs(sorted_quantile(new, 0.5) - sorted_quantile(base, 0.5)) >
                        3 * sqrt(median_variance(base) + median_variance(new));
    change.p_value = shift.p_value;
    if (shift.low > 0 && change.percent > 0)
        change.direction = 1;
    else if (shift.high < 0 && change.percent < 0)
        change.direction = -1;
    if (aggregate.kind == AGGREGATE_MEAN || aggregate.share == 0.5) {
        change.low_percent = fmin(percent_of(shift.low, change.base), change.percent);
        change.high_percent = fmax(percent_of(shift.high, change.base), change.percent);
    }
    return change;
}

#define SAME_WITHIN_PERCENT 5.0

const char *change_verdict(const struct change *change, double smallest_percent,
                           bool higher_is_better)
{
    if (change->direction && fabs(change->percent) >= smallest_percent)
        return (change->direction > 0) == higher_is_better ? "better" : "worse";
    double margin = fmax(smallest_percent, SAME_WITHIN_PERCENT);
    return change->low_percent > -margin && change->high_percent < margin ? "same" : "unclear";
}
