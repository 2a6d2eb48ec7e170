#include "analyze/history/sampling.h"

#include <math.h>

#include "analyze/store/groups.h"
#include "proc/base/text.h"

#define LONGEST_PAUSE_S 3000.0

static bool is_one_sitting(const entry_list *runs)
{
    for (size_t i = 1; i < runs->count; i++) {
        const struct entry *before = runs->items[i - 1];
        double ended_s = before->started_s + known_or(before->metrics[METRIC_WALL], 0);
        if (runs->items[i]->started_s - ended_s > LONGEST_PAUSE_S)
            return false;
    }
    return true;
}

static bool precedes(const entry_list *first, const entry_list *second)
{
    return (*array_last(first))->started_s < second->items[0]->started_s;
}

/* Runs that are nights apart each meet a machine of their own, whatever their order. */
static bool ran_in_blocks(const entry_list sides[SIDES])
{
    return (precedes(&sides[BASE], &sides[NEW]) || precedes(&sides[NEW], &sides[BASE])) &&
           (is_one_sitting(&sides[BASE]) || is_one_sitting(&sides[NEW]));
}

/* Allocated; NULL for a run of no interleaved battery. */
static char *round_of(const struct entry *entry)
{
    const char *battery = entry_tag(entry, "battery"), *round = entry_tag(entry, "round");
    return battery && round && !entry_is_parameter(entry, "round")
               ? text_format("%s\n%s", battery, round)
               : NULL;
}

static void pair_rounds(const entry_list sides[SIDES], const char *metric, struct sampling *out)
{
    struct names rounds = {0};
    AUTO_NUMBERS number_array waiting = {0}; /* the base's value in each round, until it is used */
    for (int side = BASE; side < SIDES; side++) {
        array_each (entry, &sides[side]) {
            AUTO_FREE char *round = round_of(*entry);
            double value = entry_metric(*entry, metric);
            if (!round || !isfinite(value))
                continue;
            size_t index = names_intern(&rounds, round);
            if (index == waiting.count) {
                *array_push(&waiting) = side == BASE ? value : NAN;
            } else if (side == NEW && !isnan(waiting.items[index])) {
                *array_push(&out->base_by_round) = waiting.items[index];
                *array_push(&out->new_by_round) = value;
                waiting.items[index] = NAN;
            }
        }
    }
    names_deinit(&rounds);
}

/* What a metric of the user's own measures is unknown, and most are times or rates. */
static bool depends_on_speed(const char *metric)
{
    int known = metric_find(metric);
    return known < 0 || metric_table[known].unit == UNIT_SECONDS;
}

struct change sampled_change(const entry_list sides[SIDES], const char *metric,
                             struct aggregate aggregate)
{
    AUTO_NUMBERS number_array base = {0}, new = {0};
    runs_values(&sides[BASE], metric, &base);
    runs_values(&sides[NEW], metric, &new);
    struct sampling sampling = {depends_on_speed(metric), ran_in_blocks(sides)};
    pair_rounds(sides, metric, &sampling);
    struct change change = change_allowing_for(&sampling, &base, &new, aggregate);
    array_free(&sampling.base_by_round);
    array_free(&sampling.new_by_round);
    return change;
}
