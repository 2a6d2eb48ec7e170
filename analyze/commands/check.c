/* check: the regression gate. It judges runs against their blessed baseline, never against the run
 * before, so a slowdown cannot creep in under the tolerance. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/history/blessings.h"
#include "analyze/history/change.h"
#include "analyze/history/gated.h"
#include "analyze/history/junit.h"
#include "analyze/store/groups.h"
#include "analyze/store/metric_names.h"
#include "analyze/store/terms.h"
#include "analyze/store/timers.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"

enum { EXIT_FAILED = 1, EXIT_NO_BASELINE = 3 };

static const struct answer_column columns[] = {
    {"group", "OF", CELL_TEXT},
    {"metric", "METRIC", CELL_TEXT},
    {"baseline", "BASELINE", CELL_METRIC},
    {"value", "VALUE", CELL_METRIC},
    {"change_percent", "CHANGE", CELL_CHANGE},
    {"verdict", "VERDICT", CELL_WORD},
    {"tolerance_percent", "LIMIT", CELL_NUMBER, UNIT_PERCENT},
    {"rank"},
    {"note"},
    {"name"},
    {"parameters"},
    {"host"},
};

struct gate {
    json_t *blessings;
    json_t *named;      /* in --tolerance, and whether it means a metric */
    const char *fields; /* what sets runs apart */
};

/* `runs` are those of `all` that ended well. The few that did may be no guide to the rest. */
static bool too_many_failed(const entry_list *all, const entry_list *runs)
{
    return 2 * runs->count <= all->count;
}

/* Why the `count` values that the runs have for a metric cannot be judged, or NULL. */
static const char *why_unjudged(const entry_list *all, const entry_list *runs, size_t count,
                                const char *metric, bool blessed)
{
    if (too_many_failed(all, runs))
        return all->count > 1 ? "half or more of the runs failed or did not finish"
                              : "the run failed or did not finish";
    if (!blessed)
        return count ? "nothing is blessed for this name and host"
                     : blessing_why_impossible(runs->items[0], metric);
    if (2 * count <= runs->count)
        return count ? "half or more of the runs have no value for it"
                     : "the run has no value for it";
    return NULL;
}

/* Which rank to look at for a timer that failed; allocated. NULL if none is known. */
static char *blame_rank(const entry_list *runs, const char *metric, const struct change *change)
{
    size_t times;
    double rank = timers_slowest_rank(runs, metric, &times);
    if (isnan(rank))
        return NULL;
    struct buffer text = {0};
    const struct timer_figures *timer = entry_timer(runs->items[0], metric);
    const char *host = runs->count == 1 ? timers_host_of(runs->items[0], rank) : "";
    buffer_format(&text, "rank %.0f%s%s is the slowest", rank, *host ? " on " : "", host);
    if (runs->count > 1)
        buffer_format(&text, " in %zu of %zu runs", times, runs->count);
    buffer_format(&text, ", with %s against a baseline of %s", human_seconds(change->new).text,
                  human_seconds(change->base).text);
    if (runs->count == 1 && timer->ranks > 1 && !isnan(timer->mean_s))
        buffer_format(&text, "; the mean of %.0f ranks is %s", timer->ranks,
                      human_seconds(timer->mean_s).text);
    return buffer_take(&text);
}

static void judge(const struct gate *gate, const entry_list *all, const entry_list *runs,
                  const char *metric, double tolerance, json_t *row)
{
    const json_t *blessing = blessings_find(gate->blessings, all->items[0], metric);
    AUTO_NUMBERS number_array baseline = {0}, values = {0};
    blessing_values(blessing, metric, &baseline);
    runs_values(runs, metric, &values);
    struct change change = change_between(&baseline, &values, AGGREGATE_MEDIAN);
    bool higher = runs_higher_is_better(runs, metric) ||
                  *json_text_at(json_object_get(blessing, "better"), metric);
    bool beyond = (higher ? -change.percent : change.percent) > tolerance + 1e-9,
         noise = change.tested && !change.direction && !change.stands_out;
    const char *note = why_unjudged(all, runs, values.count, metric, blessing);
    bool fails = blessing ? note || (beyond && !noise) : too_many_failed(all, runs);
    if (!note && beyond && noise)
        note = "beyond the tolerance, but within the noise";
    json_set_text(row, "metric", metric);
    json_set_number(row, "baseline", change.base);
    json_set_number(row, "value", change.new);
    json_set_number(row, "change_percent", change.percent);
    json_set_number(row, "tolerance_percent", tolerance);
    if (fails)
        json_set_text(row, "verdict", "fail");
    else
        json_set_text(row, "verdict", blessing ? "pass" : "no-baseline");
    size_t times;
    json_set_number(row, "rank", timers_slowest_rank(runs, metric, &times));
    AUTO_FREE char *blame = fails && !note ? blame_rank(runs, metric, &change) : NULL;
    json_set_text(row, "note", blame ? blame : note);
}

static struct error *judge_group(const struct request *request, const struct gate *gate,
                                 const group_list *groups, struct group *group,
                                 struct answer *answer)
{
    AUTO_JSON json_t *tolerances = json_object();
    AUTO_ENTRIES entry_list sound = {0};
    TRY(gated_metrics(request, gate->blessings, &group->runs, gate->named, tolerances));
    array_each (entry, &group->runs)
        *array_push(&sound) = *entry;
    history_drop_failed(&sound, answer);
    const char *metric;
    const json_t *tolerance;
    json_object_foreach (tolerances, metric, tolerance) {
        json_t *row = json_add_object(answer->main->rows);
        judge(gate, &group->runs, &sound, metric, json_as_number(tolerance), row);
        group_describe(row, groups, group, gate->fields);
    }
    return NULL;
}

static struct error *conclude(const struct gate *gate, struct answer *answer)
{
    size_t i, failed = 0, unjudged = 0;
    const json_t *row, *exists;
    const char *name;
    json_object_foreach (gate->named, name, exists)
        if (json_is_false(exists))
            return metric_names_unknown("--tolerance", name);
    json_t *notes = answer_lines(answer, "");
    json_array_foreach (answer->main->rows, i, row) {
        bool lacks_baseline = text_equal(json_text_at(row, "verdict"), "no-baseline");
        if (lacks_baseline)
            unjudged++;
        else if (text_equal(json_text_at(row, "verdict"), "fail"))
            failed++;
        /* A line would be cut short. */
        if (text_equal(json_text_at(row, "verdict"), "fail") && !isnan(json_number_at(row, "rank")))
            answer_paragraph(answer, "%s: %s.", json_text_at(row, "metric"),
                             json_text_at(row, "note"));
        else if (*json_text_at(row, "note") &&
                 (!lacks_baseline || isnan(json_number_at(row, "value"))))
            lines_add(notes, "%s: %s", json_text_at(row, "metric"), json_text_at(row, "note"));
    }
    if (failed) {
        answer->exit_status = EXIT_FAILED;
        json_set_text(answer->document, "verdict", "fail");
        answer_paragraph(answer, "FAIL: %zu of %zu. If the change is intended, bless the new runs.",
                         failed, i);
    } else if (unjudged) {
        answer->exit_status = EXIT_NO_BASELINE;
        json_set_text(answer->document, "verdict", "no-baseline");
        answer_paragraph(answer,
                         "NO BASELINE for %zu of %zu on this name and host. Set one with: "
                         "runprof-analyze bless SELECT",
                         unjudged, i);
    } else {
        json_set_text(answer->document, "verdict", "pass");
        answer_paragraph(answer, "PASS");
    }
    return NULL;
}

/* Tonight's run may be missing, and then last night's must not pass for it unnoticed. */
static struct error *check_freshness(const struct catalog *catalog, const struct gate *gate,
                                     const char *text, const struct entry *latest,
                                     struct answer *answer)
{
    size_t i;
    if ((parse_last(text, &i) || strstr(text, "battery=last") || strstr(text, "job=last")) &&
        catalog->latest_problem &&
        catalog->latest_problem_s > latest->started_s + known_or(latest->metrics[METRIC_WALL], 0))
        return error_format("the latest run cannot be judged: %s", catalog->latest_problem);
    catalog_warn(catalog, answer);
    const json_t *id;
    json_array_foreach (json_object_get(blessings_find(gate->blessings, latest, "wall_s"), "runs"),
                        i, id)
        if (text_equal(json_as_text(id), latest->id))
            answer_warn(answer, "is-baseline", "the latest of these runs is part of the baseline");
    return NULL;
}

struct error *ask_check(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_JSON json_t *blessings = NULL, *named = json_object();
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_GROUPS group_list groups = {0};
    const char *text = request_operand(request, 0, "last");
    TRY(catalog_load(&catalog));
    TRY(blessings_read(catalog.directory, &blessings));
    struct gate gate = {blessings, named};
    TRY(select_whole_runs(&catalog, text, &runs));
    TRY(check_freshness(&catalog, &gate, text, *array_last(&runs), answer));
    gate.fields = runs_are_steps(&runs) ? ALIKE ",step" : ALIKE;
    groups_split(&runs, gate.fields, &groups);
    answer_title(answer, "%s (%zu run%s, %s) against the baseline",
                 groups.count == 1 ? runs.items[0]->name : text, runs.count,
                 text_plural((double)runs.count),
                 clock_local((*array_last(&runs))->started_s).text);
    answer_table(answer, "rows", "", columns, COUNT_OF(columns))->shown = request_top(request, 0);
    array_each (group, &groups)
        TRY(judge_group(request, &gate, &groups, group, answer));
    TRY(conclude(&gate, answer));
    return request->junit ? junit_write(request->junit, answer->main->rows) : NULL;
}
