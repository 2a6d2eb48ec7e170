#include "analyze/history/compare.h"

#include <math.h>

#include "analyze/history/change.h"
#include "analyze/statistics/summary.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

enum { USUAL_ROWS = 40, ENOUGH_RUNS = 5 };
#define CONTENTION_GAP 0.15

static const struct answer_column columns[] = {
    {"group", "OF", CELL_TEXT},
    {"metric", "METRIC", CELL_TEXT},
    {"base", "BASE", CELL_METRIC},
    {"new", "NEW", CELL_METRIC},
    {"change_percent", "CHANGE", CELL_CHANGE},
    {"verdict", "VERDICT", CELL_WORD},
    {"interval", "95% INTERVAL", CELL_WORD},
    {"low_percent"},
    {"high_percent"},
    {"p_value"},
    {"base_runs"},
    {"new_runs"},
};

struct comparison {
    const struct request *request;
    struct aggregate aggregate;
    double smallest_percent;
    text_array metrics, extra_fields;
    size_t fewest_runs;
    bool mixes_hosts;
};

static void add_row(struct comparison *comparison, const struct group *const pair[SIDES],
                    const char *metric, json_t *row)
{
    AUTO_NUMBERS number_array base = {0}, new = {0};
    runs_values(&pair[BASE]->runs, metric, &base);
    runs_values(&pair[NEW]->runs, metric, &new);
    struct change change = change_between(&base, &new, comparison->aggregate);
    bool higher = runs_higher_is_better(&pair[NEW]->runs, metric) ||
                  runs_higher_is_better(&pair[BASE]->runs, metric);
    json_set_text(row, "metric", metric);
    json_set_number(row, "base", change.base);
    json_set_number(row, "new", change.new);
    json_set_number(row, "change_percent", change.percent);
    json_set_number(row, "low_percent", change.low_percent);
    json_set_number(row, "high_percent", change.high_percent);
    json_set_text(
        row, "interval",
        isfinite(change.low_percent)
            ? short_text_format("%+.1f to %+.1f%%", change.low_percent, change.high_percent).text
            : NULL);
    json_set_text(row, "verdict", change_verdict(&change, comparison->smallest_percent, higher));
    json_set_number(row, "p_value", change.p_value);
    json_set_number(row, "base_runs", (double)base.count);
    json_set_number(row, "new_runs", (double)new.count);
    array_each (field, &comparison->extra_fields) {
        AUTO_FREE char *before = runs_distinct(&pair[BASE]->runs, *field, NULL),
                       *after = runs_distinct(&pair[NEW]->runs, *field, NULL);
        AUTO_FREE char *both = text_format("%s → %s", before, after);
        if (!json_object_get(row, *field))
            json_set_text(row, *field, text_equal(before, after) ? before : both);
    }
}

static double contention(const entry_list *runs)
{
    AUTO_NUMBERS number_array shares = {0};
    array_each (entry, runs) {
        const double *metrics = (*entry)->metrics;
        if (isfinite(metrics[METRIC_RUNQUEUE_WAIT] / metrics[METRIC_CPU]))
            *array_push(&shares) =
                metrics[METRIC_RUNQUEUE_WAIT] / fmax(metrics[METRIC_CPU], metrics[METRIC_WALL]);
    }
    return numbers_median(shares.items, shares.count);
}

static void warn_of_circumstances(struct comparison *comparison,
                                  const struct group *const pair[SIDES], struct answer *answer)
{
    size_t counts[SIDES];
    AUTO_FREE char *before = runs_distinct(&pair[BASE]->runs, "host", &counts[BASE]),
                   *after = runs_distinct(&pair[NEW]->runs, "host", &counts[NEW]);
    if (!comparison->mixes_hosts &&
        (counts[BASE] > 1 || counts[NEW] > 1 || !text_equal(before, after))) {
        answer_warn(answer, "hosts-differ",
                    "the hosts differ (%s against %s), so the change may be the machine's",
                    *before ? before : "unknown", *after ? after : "unknown");
        comparison->mixes_hosts = true;
    }
    for (int side = BASE; side < SIDES; side++) {
        AUTO_GROUPS group_list kinds = {0};
        groups_split(&pair[side]->runs, "name,parameters", &kinds);
        if (kinds.count > 1 && !comparison->request->by &&
            !summary_has_warning(answer->document, "unlike-runs"))
            answer_warn(answer, "unlike-runs",
                        "%s pools runs of %zu names or parameters, so its median may be no run's",
                        side == BASE ? "BASE" : "NEW", kinds.count);
    }
    double was = contention(&pair[BASE]->runs), is = contention(&pair[NEW]->runs);
    if (fabs(is - was) > CONTENTION_GAP &&
        !summary_has_warning(answer->document, "contention-differs"))
        answer_warn(answer, "contention-differs",
                    "contention differs: threads waited for a core %s of the time in the base and "
                    "%s in the new runs, so trust cpu_s over wall_s",
                    human_share(was).text, human_share(is).text);
    for (int side = BASE; side < SIDES; side++)
        if (pair[side]->runs.count < comparison->fewest_runs)
            comparison->fewest_runs = pair[side]->runs.count;
}

/* A field sets like against like if both sides have more than one of its values in common. */
static char *usual_fields(const entry_list sides[SIDES])
{
    static const char *const fields[] = {"name", "parameters", "host"};
    struct buffer list = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        AUTO_GROUPS group_list base = {0}, new = {0};
        groups_split(&sides[BASE], fields[i], &base);
        groups_split(&sides[NEW], fields[i], &new);
        size_t common = 0;
        array_each (group, &base)
            if (groups_find(&new, group->key))
                common++;
        bool varies = base.count > 1 || new.count > 1;
        bool same_on_both = common == base.count && common == new.count;
        if (common && varies && (same_on_both || !text_equal(fields[i], "host")))
            buffer_format(&list, "%s%s", list.length ? "," : "", fields[i]);
    }
    return buffer_take(&list);
}

static struct error *add_groups(struct comparison *comparison, const entry_list sides[SIDES],
                                const char *fields, struct answer *answer)
{
    AUTO_GROUPS group_list base = {0}, new = {0};
    groups_split(&sides[BASE], fields, &base);
    groups_split(&sides[NEW], fields, &new);
    size_t paired = 0;
    array_each (group, &base) {
        const struct group *const pair[SIDES] = {group, groups_find(&new, group->key)};
        if (!pair[NEW])
            continue;
        paired++;
        warn_of_circumstances(comparison, pair, answer);
        array_each (metric, &comparison->metrics) {
            json_t *row = json_add_object(answer->main->rows);
            add_row(comparison, pair, *metric, row);
            group_describe(row, &base, group, fields);
        }
    }
    if (!paired)
        return error_format("the two sides have no value of %s in common", fields);
    if (base.count + new.count > 2 * paired)
        answer_warn(answer, "unpaired", "%zu groups by %s are on one side only, and are left out",
                    base.count + new.count - 2 * paired, fields);
    if (comparison->fewest_runs < ENOUGH_RUNS)
        answer_warn(answer, "few-runs",
                    "too few runs (%zu on a side) to tell %s from noise; use runprof --repeat 10",
                    comparison->fewest_runs,
                    comparison->fewest_runs < 2 ? "any change" : "a small change");
    return base.count == 1 && new.count == 1 ? causes_add(comparison->request, sides, answer)
                                             : NULL;
}

struct error *compare_add(const struct request *request, struct catalog *catalog,
                          entry_list sides[SIDES], struct answer *answer)
{
    struct comparison comparison = {request, .smallest_percent = SMALLEST_CHANGE_PERCENT,
                                    .fewest_runs = SIZE_MAX};
    TRY(aggregate_parse(request->aggregate, &comparison.aggregate));
    array_each (text, &request->tolerances)
        TRY(error_wrap(parse_percent(*text, &comparison.smallest_percent), "--tolerance"));
    AUTO_ENTRIES entry_list both = {0};
    for (int side = BASE; side < SIDES; side++) {
        TRY(history_select(catalog, request->operands.items[side], &sides[side], answer));
        array_each (entry, &sides[side])
            *array_push(&both) = *entry;
    }
    TRY(runs_check_fields(&both, request->by));
    answer_title(answer, "%s (%zu run%s) against %s (%zu)", request->operands.items[NEW],
                 sides[NEW].count, text_plural((double)sides[NEW].count),
                 request->operands.items[BASE], sides[BASE].count);
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    if (request->columns)
        text_split(request->columns, ',', &comparison.extra_fields);
    array_each (field, &comparison.extra_fields) {
        const char *kept = names_keep(&answer->texts, *field);
        *array_push(&table->columns) = (struct answer_column){kept, kept, CELL_TEXT};
    }
    AUTO_FREE char *fields = request->by ? text_copy(request->by) : usual_fields(sides);
    struct error *error = runs_metrics(&both, request, &comparison.metrics);
    if (!error)
        error = add_groups(&comparison, sides, fields, answer);
    text_array_free(&comparison.metrics);
    text_array_free(&comparison.extra_fields);
    return error;
}
