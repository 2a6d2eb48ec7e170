/* check: the regression gate. It judges runs against their blessed baseline, never against the run
 * before, so a slowdown cannot creep in under the tolerance. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/history/blessings.h"
#include "analyze/history/change.h"
#include "analyze/history/junit.h"
#include "analyze/store/groups.h"
#include "analyze/store/terms.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"

#define USUAL_TOLERANCE_PERCENT 10.0
enum { EXIT_FAILED = 1, EXIT_NO_BASELINE = 3 };

static const struct answer_column columns[] = {
    {"group", "OF", CELL_TEXT},
    {"metric", "METRIC", CELL_TEXT},
    {"baseline", "BASELINE", CELL_METRIC},
    {"value", "VALUE", CELL_METRIC},
    {"change_percent", "CHANGE", CELL_CHANGE},
    {"verdict", "VERDICT", CELL_WORD},
    {"tolerance_percent", "LIMIT", CELL_NUMBER, UNIT_PERCENT},
    {"note"},
    {"name"},
    {"parameters"},
    {"host"},
};

struct gate {
    json_t *blessings;
    json_t *tolerances; /* by metric */
    double tolerance_percent;
    const char *fields; /* what sets runs apart */
};

static struct error *parse_tolerances(const struct request *request, struct gate *gate)
{
    AUTO_TEXTS text_array texts = {0};
    array_each (list, &request->tolerances)
        text_split(*list, ',', &texts);
    array_each (text, &texts) {
        char *equals = strchr(*text, '=');
        double percent;
        TRY(error_wrap(parse_percent(equals ? equals + 1 : *text, &percent), "--tolerance"));
        if (equals) {
            *equals = '\0';
            json_set_number(gate->tolerances, *text, percent);
        } else {
            gate->tolerance_percent = percent;
        }
    }
    return NULL;
}

static void add_once(text_array *metrics, const char *name)
{
    if (text_index(name, (const char *const *)metrics->items, metrics->count) < 0)
        *array_push(metrics) = text_copy(name);
}

/* A metric that was blessed and is no longer reported must not pass unnoticed. */
static struct error *choose_metrics(const struct request *request, const struct gate *gate,
                                    const entry_list *runs, text_array *out)
{
    size_t i;
    const json_t *blessing, *value;
    const char *name;
    TRY(runs_metrics(runs, request, out));
    json_array_foreach (gate->blessings, i, blessing) {
        if (request->metrics.count || !blessing_applies(blessing, runs->items[0]))
            continue;
        bool chosen_by_hand = *json_text_at(blessing, "only") != '\0';
        json_object_foreach (json_object_get(blessing, "metrics"), name, value) {
            bool is_usual =
                metric_find(name) < 0 || text_in_list(name, "wall_s cpu_s peak_memory_bytes");
            if ((is_usual || chosen_by_hand) &&
                blessings_find(gate->blessings, runs->items[0], name))
                add_once(out, name);
        }
    }
    json_object_foreach (gate->tolerances, name, value)
        if (metric_find(name) >= 0 && metric_in_summary(metric_find(name)))
            add_once(out, name);
    return NULL;
}

static const char *why_unknown(const char *metric)
{
    if (text_in_list(metric, "io_wait_s wall_excluding_io_s"))
        return "there is nothing to bless until runs are recorded with --stacks";
    return "there is nothing to bless: the runs have no value, and may be too short";
}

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
        return count ? "nothing is blessed for this name and host" : why_unknown(metric);
    if (2 * count <= runs->count)
        return count ? "half or more of the runs have no value for it"
                     : "the run has no value for it";
    return NULL;
}

static void judge(const struct gate *gate, const entry_list *all, const entry_list *runs,
                  const char *metric, json_t *row)
{
    const json_t *blessing = blessings_find(gate->blessings, all->items[0], metric);
    AUTO_NUMBERS number_array baseline = {0}, values = {0};
    blessing_values(blessing, metric, &baseline);
    runs_values(runs, metric, &values);
    struct change change = change_between(&baseline, &values, AGGREGATE_MEDIAN);
    bool higher = runs_higher_is_better(runs, metric) ||
                  *json_text_at(json_object_get(blessing, "better"), metric);
    double tolerance = known_or(json_number_at(gate->tolerances, metric), gate->tolerance_percent);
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
    json_set_text(row, "note", note);
}

static struct error *judge_group(const struct request *request, const struct gate *gate,
                                 const group_list *groups, struct group *group,
                                 struct answer *answer)
{
    AUTO_TEXTS text_array metrics = {0};
    AUTO_ENTRIES entry_list sound = {0};
    TRY(choose_metrics(request, gate, &group->runs, &metrics));
    if (!metrics.count)
        add_once(&metrics, "wall_s");
    array_each (entry, &group->runs)
        *array_push(&sound) = *entry;
    history_drop_failed(&sound, answer);
    array_each (metric, &metrics) {
        json_t *row = json_add_object(answer->main->rows);
        judge(gate, &group->runs, &sound, *metric, row);
        group_describe(row, groups, group, gate->fields);
    }
    return NULL;
}

static struct error *conclude(const struct gate *gate, struct answer *answer)
{
    size_t i, failed = 0, unjudged = 0;
    const json_t *row;
    AUTO_JSON json_t *unused = json_copy(gate->tolerances);
    json_t *notes = answer_lines(answer, "");
    json_array_foreach (answer->main->rows, i, row) {
        bool lacks_baseline = text_equal(json_text_at(row, "verdict"), "no-baseline");
        if (lacks_baseline)
            unjudged++;
        else if (text_equal(json_text_at(row, "verdict"), "fail"))
            failed++;
        json_object_del(unused, json_text_at(row, "metric"));
        if (*json_text_at(row, "note") && (!lacks_baseline || isnan(json_number_at(row, "value"))))
            lines_add(notes, "%s: %s", json_text_at(row, "metric"), json_text_at(row, "note"));
    }
    if (json_object_size(unused))
        return error_format("--tolerance: these runs have no metric '%s'",
                            json_object_iter_key(json_object_iter(unused)));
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
    AUTO_JSON json_t *blessings = NULL, *tolerances = json_object();
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_GROUPS group_list groups = {0};
    const char *text = request_operand(request, 0, "last");
    TRY(catalog_load(&catalog));
    TRY(blessings_read(catalog.directory, &blessings));
    struct gate gate = {blessings, tolerances, USUAL_TOLERANCE_PERCENT};
    TRY(parse_tolerances(request, &gate));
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
