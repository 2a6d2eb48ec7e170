#include "analyze/history/trend.h"

#include <math.h>

#include "analyze/history/bisect.h"
#include "analyze/statistics/step_range.h"
#include "analyze/statistics/summary.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"

#define SMALLEST_STEP 0.03
#define REPEAT_WITHIN_S 3000.0
#define NIGHT_S (4 * 3600.0)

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
    if (folded.runs.count < TREND_FEWEST_RUNS) {
        history_deinit(&folded);
        return;
    }
    history_deinit(history);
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
    step_ranges_find(&out->segments, out->logarithms.items, SMALLEST_STEP);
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

static void add_range_end(json_t *row, const char *end, const struct entry *entry)
{
    json_set_text(row, short_text_format("%s_id", end).text, entry->id);
    json_set_text(row, short_text_format("%s_commit", end).text,
                  *entry->commit ? entry->commit : NULL);
    json_set_text(row, short_text_format("%s_started", end).text, clock_iso(entry->started_s).text);
}

/* Of the nearest run that has one, from `index` towards the start or the end. NULL for none. */
static const char *nearest_commit(const entry_list *runs, size_t index, bool backwards)
{
    for (; index < runs->count; index = backwards ? index - 1 : index + 1)
        if (*runs->items[index]->commit)
            return runs->items[index]->commit;
    return NULL;
}

static void add_step(json_t *rows, const char *metric, const struct history *history,
                     const struct segment *part)
{
    const entry_list *runs = &history->runs;
    json_t *row = add_event(rows, "step", metric, history, part->first,
                            segment_at(part - 1, part->first), part->level);
    const char *previous = runs->items[part->first - 1]->commit;
    json_set_text(row, "previous_commit", *previous ? previous : NULL);
    json_set_number(row, "range_runs", (double)(part->latest - part->earliest + 1));
    add_range_end(row, "earliest", runs->items[part->earliest]);
    add_range_end(row, "latest", runs->items[part->latest]);
    json_set_text(row, "old_commit", nearest_commit(runs, part->earliest - 1, true));
    json_set_text(row, "new_commit", nearest_commit(runs, part->latest, false));
    AUTO_FREE char *command = bisect_command(row, false);
    json_set_text(row, "bisect", command);
}

void history_add_events(const struct history *history, const char *metric, json_t *rows)
{
    array_each (part, &history->segments.parts) {
        if (part->is_step)
            add_step(rows, metric, history, part);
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

void history_add_outliers(const struct history *history, const char *metric, json_t *rows,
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
