/* trend: steps and slow drift in a history. */

#include <math.h>

#include "analyze/commands.h"
#include "analyze/history/bisect.h"
#include "analyze/history/trend.h"
#include "analyze/model/timeline.h"
#include "analyze/statistics/summary.h"
#include "proc/base/text.h"

enum { USUAL_ROWS = 20, USUAL_OUTLIERS = 5, DRAWN_HISTORIES = 6 };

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
    {"range_runs"},
    {"earliest_id"},
    {"earliest_commit"},
    {"earliest_started"},
    {"latest_id"},
    {"latest_commit"},
    {"latest_started"},
    {"old_commit"},
    {"new_commit"},
    {"bisect"},
};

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
        bool is_zero = value <= 0;
        if (known > 0 && is_zero != was_zero)
            turn = *entry;
        if (is_zero)
            zeros++;
        was_zero = is_zero;
        known++;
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

static void add_commits(const json_t *step, json_t *lines)
{
    AUTO_FREE char *command = bisect_command(step, true);
    const char *old = json_text_at(step, "old_commit");
    if (command)
        lines_add(lines, "%s", command);
    else if (*old && text_equal(old, json_text_at(step, "new_commit")))
        lines_add(lines, "The commit stayed %.8s: look at the machine, libraries and input.", old);
}

static void add_range(const json_t *step, struct answer *answer)
{
    const char *group = json_text_at(step, "group");
    AUTO_FREE char *heading =
        text_format("Step of %+.1f%% in %s%s%s", json_number_at(step, "change_percent"),
                    json_text_at(step, "metric"), *group ? " of " : "", group);
    json_t *lines = answer_lines(answer, heading);
    double runs = json_number_at(step, "range_runs");
    if (runs == 1)
        lines_add(lines, "It came with run %.8s.", json_text_at(step, "id"));
    else
        lines_add(lines, "It came with one of the %.0f runs from %.8s to %.8s.", runs,
                  json_text_at(step, "earliest_id"), json_text_at(step, "latest_id"));
    add_commits(step, lines);
}

/* For the steps among the first `shown` events, or all of them for 0. */
static void add_ranges(const json_t *events, size_t shown, struct answer *answer)
{
    for (size_t i = 0; i < json_array_size(events) && (!shown || i < shown); i++)
        if (text_equal(json_text_at(json_array_get(events, i), "kind"), "step"))
            add_range(json_array_get(events, i), answer);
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
        if (group->runs.count < TREND_FEWEST_RUNS) {
            short_groups++;
            continue;
        }
        for (size_t i = 0; i < metrics.count; i++) {
            AUTO_HISTORY struct history history;
            history_fit(&group->runs, metrics.items[i], &history);
            if (history.repeats > 0)
                any_repeats = true;
            warn_of_left_out(&group->runs, metrics.items[i], request->metrics.count, answer);
            history_add_events(&history, metrics.items[i], events);
            history_add_outliers(&history, metrics.items[i], outliers, answer);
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
    add_ranges(events, request_top(request, USUAL_ROWS), answer);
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
                    short_groups, groups.count, fields, TREND_FEWEST_RUNS);
    return NULL;
}
