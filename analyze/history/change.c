#include "analyze/history/change.h"

#include <math.h>

#include "analyze/statistics/drift.h"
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

static double median_variance(const number_array *values)
{
    return pow(numbers_scatter(values->items, values->count), 2) * M_PI_2 / (double)values->count;
}

static double least_of(const number_array *base, const number_array *new)
{
    double least = INFINITY;
    array_each (value, base)
        least = fmin(least, *value);
    array_each (value, new)
        least = fmin(least, *value);
    return least;
}

static number_array logarithms(const number_array *values)
{
    number_array out = {0};
    array_each (value, values)
        *array_push(&out) = log(*value);
    return out;
}

/* An estimate in percent of the base, and whether it comes from a test of ranks. */
struct test {
    struct estimate percent;
    bool is_ranked;
};

static struct estimate percent_of_shift(struct estimate shift, double base)
{
    return (struct estimate){percent_of(shift.value, base), percent_of(shift.low, base),
                             percent_of(shift.high, base), shift.p_value};
}

static struct estimate percent_of_logarithm(struct estimate shift)
{
    return (struct estimate){100 * expm1(shift.value), 100 * expm1(shift.low),
                             100 * expm1(shift.high), shift.p_value};
}

/* Both are sorted. */
static struct test test_samples(const number_array *base, const number_array *new,
                                struct aggregate aggregate, double level)
{
    struct estimate shift =
        aggregate.kind == AGGREGATE_MEAN
            ? student_difference(base->items, base->count, new->items, new->count)
            : ranks_shift(base, new);
    /* With three runs a side, no ranking is unlikely enough. */
    bool is_ranked = aggregate.kind != AGGREGATE_MEAN && !isnan(shift.low);
    if (percent_of(shift.low, level) > -100)
        return (struct test){percent_of_shift(shift, level), is_ranked};
    if (least_of(base, new) > 0 && aggregate.kind != AGGREGATE_MEAN) {
        AUTO_NUMBERS number_array before = logarithms(base), after = logarithms(new);
        shift = is_ranked
                    ? ranks_shift(&before, &after)
                    : student_difference(before.items, before.count, after.items, after.count);
        return (struct test){percent_of_logarithm(shift), is_ranked};
    }
    if (!is_ranked)
        shift = student_difference(base->items, base->count, new->items, new->count);
    return (struct test){percent_of_shift(shift, level), is_ranked};
}

/* A slower machine multiplies times, so it is a round's ratio that drift leaves alone. */
static struct test test_rounds(const struct sampling *sampling, struct aggregate aggregate,
                               double level)
{
    const number_array *base = &sampling->base_by_round, *new = &sampling->new_by_round;
    bool is_mean = aggregate.kind == AGGREGATE_MEAN, by_ratio = !is_mean && least_of(base, new) > 0;
    AUTO_NUMBERS number_array differences = {0};
    for (size_t i = 0; i < base->count; i++)
        *array_push(&differences) =
            by_ratio ? log(new->items[i] / base->items[i]) : new->items[i] - base->items[i];
    numbers_sort(&differences);
    struct estimate shift = ranks_median(&differences);
    bool is_ranked = !is_mean && !isnan(shift.low);
    if (!is_ranked)
        shift = student_mean(differences.items, differences.count);
    return (struct test){by_ratio ? percent_of_logarithm(shift) : percent_of_shift(shift, level),
                         is_ranked};
}

static double reach_of_drift(const number_array *base, const number_array *new)
{
    AUTO_NUMBERS number_array before = logarithms(base), after = logarithms(new);
    return drift_reach(&before, &after);
}

/* Adds an error of its own, which reaches that far in logarithms, to the interval. */
static struct estimate widened(struct estimate percent, double reach)
{
    double centre = log1p(fmax(percent.value, -100) / 100),
           below = hypot(centre - log1p(fmax(percent.low, -100) / 100), reach),
           above = hypot(log1p(percent.high / 100) - centre, reach);
    double p_value = erfc(NORMAL_95 * fabs(centre) / (centre > 0 ? below : above) / M_SQRT2);
    return percent_of_logarithm(
        (struct estimate){centre, centre - below, centre + above, fmax(percent.p_value, p_value)});
}

static int direction_of(struct estimate percent, double change_percent)
{
    if (percent.low > 0 && change_percent > 0)
        return 1;
    return percent.high < 0 && change_percent < 0 ? -1 : 0;
}

/* Two runs that agree by chance say nothing of a machine on which a neighbour can halve the speed.
 */
#define REACH_OF_TWO_RUNS M_LN2

struct change change_allowing_for(const struct sampling *sampling, number_array *base,
                                  number_array *new, struct aggregate aggregate)
{
    size_t fewest = base->count < new->count ? base->count : new->count,
           rounds = sampling->base_by_round.count;
    bool is_paired = rounds >= 2 && 4 * rounds >= base->count + new->count,
         is_timed = sampling->depends_on_speed &&least_of(base, new) > 0,
         in_blocks = is_timed && sampling->in_blocks && !is_paired;
    double reach = in_blocks && fewest >= 2 ? reach_of_drift(base, new) : 0;
    struct change change = {aggregate_and_sort(base, aggregate),
                            aggregate_and_sort(new, aggregate),
                            NAN,
                            NAN,
                            NAN,
                            NAN};
    change.percent = percent_of(change.new - change.base, change.base);
    if (fewest < 2 || aggregate.kind == AGGREGATE_FIRST || aggregate.kind == AGGREGATE_LAST)
        return change;
    change.tested = true;
    change.rounds = is_paired ? rounds : 0;
    change.in_blocks = in_blocks;
    change.stands_out = fabs(sorted_quantile(new, 0.5) - sorted_quantile(base, 0.5)) >
                        3 * sqrt(median_variance(base) + median_variance(new));
    struct test test = is_paired ? test_rounds(sampling, aggregate, change.base)
                                 : test_samples(base, new, aggregate, change.base);
    bool has_interval = aggregate.kind == AGGREGATE_MEAN || aggregate.share == 0.5;
    if (is_paired && has_interval)
        change.percent = test.percent.value;
    if (is_timed && !test.is_ranked && (is_paired ? rounds : fewest) == 2)
        reach = fmax(reach, REACH_OF_TWO_RUNS);
    struct estimate percent = reach > 0 ? widened(test.percent, reach) : test.percent;
    if (least_of(base, new) >= 0 && percent.low < -100)
        percent.low = -100;
    change.p_value = percent.p_value;
    change.direction = direction_of(percent, change.percent);
    change.may_be_drift =
        in_blocks && !change.direction && direction_of(test.percent, change.percent);
    if (has_interval) {
        change.low_percent = fmin(percent.low, change.percent);
        change.high_percent = fmax(percent.high, change.percent);
    }
    return change;
}

struct change change_between(number_array *base, number_array *new, struct aggregate aggregate)
{
    return change_allowing_for(&(struct sampling){0}, base, new, aggregate);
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
