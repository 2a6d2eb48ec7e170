/* trend: steps and slow drift in a history. */
#include "analyze/history/trend.h"

#include <math.h>

#include "analyze/commands.h"
#include "analyze/run/timeline.h"
#include "analyze/statistics/summary.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"

enum { ENOUGH_RUNS = 8, USUAL_ROWS = 20, USUAL_OUTLIERS = 5, DRAWN_HISTORIES = 6 };
#define SMALLEST_STEP 0.03
#define REPEAT_WITHIN_S 3000.0
#define NIGHT_S (4 * 3600.0)

static const struct answer_column columns[] = {
    {"group", "OF", CELL_TEXT},
    {"metric", "METRIC", CELL_TEXT},
    {"kind", "KIND", CELL_WORD},
    {"change_percent", "CHANGE", CELL_CHANGE},
    {"rate", "RATE", CELL_WORD},
    {"id", "FROM RUN", CELL_ID},
    {"commit", "COMMIT", CELL_ID},
    {"day", "ON", CELL_WORD},
    {"verdict"},
    {"started"},
    {"before"},
    {"after"},
    {"percent_per_run"},
    {"percent_per_day"},
    {"previous_commit"},
    {"name"},
    {"host"},
    {"parameters"},
};

static bool repeats(const struct entry *entry, const struct entry *previous,
                    const struct entry *first)
{
    const char *battery = entry_field(entry, "battery");
    return text_equal(battery, entry_field(previous, "battery")) &&
           (*battery || (text_equal(entry->commit, previous->commit) &&
                         entry->started_s - previous->started_s < REPEAT_WITHIN_S &&
                         entry->started_s - first->started_s < NIGHT_S));
}

/* One night's repeats share that night's luck. Taken singly, they would make every night a step. */
static void fold_repeats(struct history *history)
{
    struct history folded = {0};
    struct entry *const *runs = history->runs.items;
    for (size_t first = 0, end = 1; first < history->runs.count; first = end++) {
        while (end < history->runs.count && repeats(runs[end], runs[end - 1], runs[first]))
            end++;
        *array_push(&folded.runs) = runs[first];
        *array_push(&folded.logarithms) =
            numbers_median(history->logarithms.items + first, end - first);
    }
    folded.repeats = history->runs.count - folded.runs.count;
    /* Within a few batteries, only single runs can show anything. */
    bool enough = folded.runs.count >= ENOUGH_RUNS;
    history_deinit(enough ? history : &folded);
    if (enough)
        *history = folded;
}

void history_fit(const entry_list *runs, const char *metric, struct history *out)
{
    *out = (struct history){0};
    int known = metric_find(metric);
    array_each (entry, runs) {
        double value = known >= 0 ? (*entry)->metrics[known] : entry_metric(*entry, metric);
        if (value > 0 && isfinite(value)) {
            *array_push(&out->runs) = *entry;
            *array_push(&out->logarithms) = log(value);
        }
    }
    fold_repeats(out);
    segments_fit(out->logarithms.items, out->logarithms.count, SMALLEST_STEP, &out->segments);
}

void history_deinit(struct history *history)
{
    array_free(&history->runs);
    array_free(&history->logarithms);
    array_free(&history->segments.parts);
}

static json_t *add_event(json_t *rows, const char *kind, const char *metric,
                         const struct history *history, size_t index, double before, double after)
{
    const struct entry *entry = history->runs.items[index];
    json_t *row = json_add_object(rows);
    json_set_text(row, "kind", kind);
    json_set_text(row, "metric", metric);
    json_set_text(row, "id", entry->id);
    json_set_text(row, "commit", *entry->commit ? entry->commit : NULL);
    json_set_text(row, "started", clock_iso(entry->started_s).text);
    json_set_text(row, "day", short_text_format("%.10s", clock_local(entry->started_s).text).text);
    json_set_number(row, "before", exp(before));
    json_set_number(row, "after", exp(after));
    json_set_number(row, "change_percent", 100 * expm1(after - before));
    json_set_text(row, "verdict",
                  (after > before) ==
                          runs_higher_is_better(&(entry_list){history->runs.items, 1}, metric)
                      ? "better"
                      : "worse");
    return row;
}

void history_add_events(const struct history *history, const char *metric, json_t *rows)
{
    array_each (part, &history->segments.parts) {
        double before = part->first ? segment_at(part - 1, part->first) : part->level;
        if (fabs(part->level - before) >= SMALLEST_STEP) {
            const char *commit = history->runs.items[part->first - 1]->commit;
            json_set_text(
                add_event(rows, "step", metric, history, part->first, before, part->level),
                "previous_commit", *commit ? commit : NULL);
        }
        if (!part->slope)
            continue;
        size_t last = part->first + part->count - 1;
        double days =
            (history->runs.items[last]->started_s - history->runs.items[part->first]->started_s) /
            DAY_S;
        double per_run = 100 * expm1(part->slope),
               per_day =
                   days >= 1 ? 100 * expm1(part->slope * (double)(part->count - 1) / days) : NAN;
        json_t *row = add_event(rows, "drift", metric, history, part->first, part->level,
                                segment_at(part, last));
        json_set_number(row, "percent_per_run", per_run);
        json_set_number(row, "percent_per_day", per_day);
        json_set_text(row, "rate",
                      short_text_format("%+.2g%%/%s", known_or(per_day, per_run),
                                        isnan(per_day) ? "run" : "day")
                          .text);
    }
}

static void add_outliers(const struct history *history, const char *metric, json_t *rows,
                         struct answer *answer)
{
    const double *values = history->logarithms.items;
    array_each (part, &history->segments.parts) {
        for (size_t i = part->first; i < part->first + part->count; i++) {
            if (!segments_is_outlier(&history->segments, part, values, i))
                continue;
            add_event(rows, "outlier", metric, history, i, segment_at(part, i), values[i]);
            if (i + 1 == history->runs.count)
                answer_warn(answer, "latest-outlier",
                            "the latest %s of %s stands out; a few more runs will show whether it "
                            "is a step",
                            metric, history->runs.items[i]->name);
        }
    }
}

/* The range is the fit's, so that outliers do not flatten the picture. */
static void draw(const struct history *history, const char *metric, const char *caption,
                 struct answer *answer)
{
    double low = INFINITY, high = -INFINITY;
    array_each (part, &history->segments.parts) {
        low = fmin(low, fmin(part->level, segment_at(part, part->first + part->count)) -
                            3 * history->segments.noise - 0.02);
        high = fmax(high, fmax(part->level, segment_at(part, part->first + part->count)) +
                              3 * history->segments.noise + 0.02);
    }
    AUTO_NUMBERS number_array bars = {0};
    size_t count = history->runs.count, steps = count < SPARKLINE_STEPS ? count : SPARKLINE_STEPS;
    for (size_t step = 0; step < steps; step++)
        *array_push(&bars) = numbers_median(history->logarithms.items + step * count / steps,
                                            (step + 1) * count / steps - step * count / steps) -
                             low;
    AUTO_FREE char *label = text_format("%s%s%s", metric, *caption ? " " : "", caption);
    AUTO_BUFFER struct buffer safe = {0};
    style_clip(&safe, label, TEXT_COLUMNS - SPARKLINE_STEPS - 12);
    answer_sparkline(answer, "", &bars, high - low, buffer_text(&safe));
}

/* A logarithm has no place for these, though they may be the news. */
static void warn_of_left_out(const entry_list *runs, const char *metric, bool asked,
                             struct answer *answer)
{
    size_t known = 0, zeros = 0;
    const struct entry *turn = NULL;
    bool was_zero = false;
    array_each (entry, runs) {
        double value = entry_metric(*entry, metric);
        if (isnan(value))
            continue;
        turn = known++ && (value <= 0) != was_zero ? *entry : turn;
        zeros += was_zero = value <= 0;
    }
    if (turn)
        answer_warn(answer, "zero-values",
                    "%s of %s is 0 or less in %zu of %zu runs, which the trend leaves out; it last "
                    "went %s 0 in run %.8s%s%.8s",
                    metric, turn->name, zeros, known, was_zero ? "to" : "above", turn->id,
                    *turn->commit ? ", commit " : "", turn->commit);
    else if (zeros || (!known && asked))
        answer_warn(answer, "no-values",
                    "no run of %s has a value of %s above 0, so it has no trend",
                    runs->items[0]->name, metric);
}

static void describe_from(json_t *rows, size_t first, const group_list *groups,
                          const struct group *group, const char *fields)
{
    for (size_t i = first; i < json_array_size(rows); i++)
        group_describe(json_array_get(rows, i), groups, group, fields);
}

struct error *ask_trend(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0};
    AUTO_GROUPS group_list groups = {0};
    const char *fields = request->by ? request->by : ALIKE;
    TRY(history_select(&catalog, request->operands.items[0], &runs, answer));
    TRY(runs_metrics(&runs, request, &metrics));
    TRY(runs_check_fields(&runs, request->by));
    groups_split(&runs, fields, &groups);
    answer_title(answer, "Trend of %zu run%s of %s", runs.count, text_plural((double)runs.count),
                 request->operands.items[0]);
    json_t *events = json_list(answer->document, "rows"),
           *outliers = json_list(answer->document, "outliers");
    size_t short_groups = 0;
    bool any_repeats = false;
    array_each (group, &groups) {
        size_t first_event = json_array_size(events), first_outlier = json_array_size(outliers);
        short_groups += group->runs.count < ENOUGH_RUNS;
        for (size_t i = 0; group->runs.count >= ENOUGH_RUNS && i < metrics.count; i++) {
            AUTO_HISTORY struct history history;
            history_fit(&group->runs, metrics.items[i], &history);
            any_repeats |= history.repeats > 0;
            warn_of_left_out(&group->runs, metrics.items[i], request->metrics.count, answer);
            history_add_events(&history, metrics.items[i], events);
            add_outliers(&history, metrics.items[i], outliers, answer);
            AUTO_FREE char *caption = groups.count * metrics.count <= DRAWN_HISTORIES
                                          ? group_caption(&groups, group, fields)
                                          : NULL;
            if (caption && history.runs.count)
                draw(&history, metrics.items[i], caption, answer);
        }
        describe_from(events, first_event, &groups, group, fields);
        describe_from(outliers, first_outlier, &groups, group, fields);
    }
    answer_table(answer, "rows", "", columns, COUNT_OF(columns))->shown =
        request_top(request, USUAL_ROWS);
    if (!json_array_size(events) && short_groups < groups.count)
        answer_paragraph(answer, "No step and no drift.");
    if (any_repeats)
        answer_paragraph(answer, "The repeats of one battery or night count as their median.");
    rows_sort(outliers, "change_percent");
    answer_table(answer, "outliers",
                 short_text_format("Outliers (%zu)", json_array_size(outliers)).text, columns,
                 COUNT_OF(columns))
        ->shown = request_top(request, USUAL_OUTLIERS);
    if (short_groups)
        answer_warn(answer, "few-runs",
                    "%zu of %zu groups by %s have under %d runs, too few for a trend. To pool "
                    "hosts, use --by name; to select all runs of a name, name=NAME",
                    short_groups, groups.count, fields, ENOUGH_RUNS);
    return NULL;
}
