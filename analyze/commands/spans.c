/* spans: how long the job's marked sections took and what they used, or how they differ between
 * ranks. */

#include <math.h>

#include "analyze/commands.h"
#include "analyze/model/spans.h"
#include "analyze/model/weights.h"
#include "analyze/statistics/summary.h"
#include "analyze/store/select.h"
#include "analyze/store/timers.h"
#include "analyze/tables/timer_table.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

enum { USUAL_ROWS = 25 };

static const struct answer_column columns[] = {
    {"label", "SPAN", CELL_TEXT},
    {"count", "COUNT"},
    {"total_s", "TOTAL", CELL_NUMBER, UNIT_SECONDS},
    {"median_s", "MEDIAN", CELL_NUMBER, UNIT_SECONDS},
    {"p95_s", "P95", CELL_NUMBER, UNIT_SECONDS},
    {"max_s", "MAX", CELL_NUMBER, UNIT_SECONDS},
    {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
    {"peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
};

struct point {
    double time_s, cpu_s, memory_bytes;
};
typedef ARRAY(struct point) series;

static void add_point(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    *array_push((series *)context) =
        (struct point){row[TREE_TIME].number, row[METRIC_CPU].number, row[METRIC_MEMORY].number};
}

/* The index of the first point at or after the time, from 1 to the last. */
static size_t point_after(const series *points, double time_s)
{
    return bisect(i, 1, points->count - 1, points->items[i].time_s < time_s);
}

static double cpu_at(const series *points, double time_s)
{
    const struct point *after = &points->items[point_after(points, time_s)], *before = after - 1;
    double share = fmin(fmax((time_s - before->time_s) / (after->time_s - before->time_s), 0), 1);
    return before->cpu_s + share * (after->cpu_s - before->cpu_s);
}

/* Spans of one label that overlap count once. */
static void add_usage(json_t *row, const struct span_group *group, const series *points)
{
    window merged = {0};
    *array_push(&merged) = (struct stretch){-INFINITY, INFINITY};
    window_intersect(&merged, group->stretches.items, group->stretches.count);
    double cpu_s = 0, peak = NAN;
    array_each (stretch, &merged) {
        cpu_s += cpu_at(points, stretch->end_s) - cpu_at(points, stretch->start_s);
        for (size_t i = point_after(points, stretch->start_s),
                    last = point_after(points, stretch->end_s);
             i <= last; i++)
            if (points->items[i].memory_bytes > 0)
                peak = fmax(peak, points->items[i].memory_bytes);
    }
    json_set_number(row, "cpu_s", cpu_s);
    json_set_number(row, "peak_memory_bytes", peak);
    array_free(&merged);
}

static void add_table(const struct request *request, const struct spans *spans,
                      const series *points, struct answer *answer)
{
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    array_each (group, &spans->groups) {
        if (!group->durations_s.count)
            continue;
        json_t *row = json_add_object(table->rows);
        json_set_text(row, "label", spans->labels.texts.items[group - spans->groups.items]);
        json_set_number(row, "count", (double)group->durations_s.count);
        json_set_number(row, "total_s", group->total_s);
        json_set_number(row, "median_s", sorted_quantile(&group->durations_s, 0.5));
        json_set_number(row, "p95_s", sorted_quantile(&group->durations_s, 0.95));
        json_set_number(row, "max_s", sorted_quantile(&group->durations_s, 1));
        json_set_number(row, "cpu_s", NAN);
        json_set_number(row, "peak_memory_bytes", NAN);
        if (points->count > 1)
            add_usage(row, group, points);
    }
    rows_sort(table->rows, "total_s");
    if (json_array_size(table->rows) > 1)
        answer_paragraph(
            answer, "Spans may lie inside one another, so their times do not add up.%s",
            points->count ? " CPU and memory are the whole job's while the span was open." : "");
}

static struct error *ask_of_log(const struct request *request, const char *path,
                                struct answer *answer)
{
    AUTO_SPANS struct spans spans;
    size_t long_lines = 0;
    TRY(spans_read_log(path, &spans, &long_lines));
    if (!spans.groups.count)
        return error_format(
            "%s is neither a recording nor a log with lines such as '[PERF] label: 12.3 ms'", path);
    if (request->phase || request->span || isfinite(request->from_s) || isfinite(request->to_s))
        return error_format("%s is a log, which has no times to select by", path);
    answer_title(answer, "Spans in %s", path);
    add_table(request, &spans, &(series){0}, answer);
    if (long_lines)
        answer_warn(answer, "marks-dropped", "left out: lines over 8 KiB (%zu)", long_lines);
    return NULL;
}

static void warn_if_none(struct answer *answer)
{
    if (!json_array_size(answer->main->rows))
        answer_warn(answer, "no-spans",
                    "there are no spans here; record them with: runprof --marks COMMAND, or with "
                    "--timers GLOB");
}

static struct error *ask_of_job(const struct request *request, const struct entry *job,
                                struct answer *answer)
{
    AUTO_TIMERS timer_list timers = {0};
    TRY(timer_table_read(request, job, answer, &timers));
    AUTO_FREE char *caption = select_caption(job);
    answer_title(answer, "Spans across the ranks of %s", caption);
    timer_table_add(answer, "rows", "", &timers, job)->shown = request_top(request, USUAL_ROWS);
    warn_if_none(answer);
    if (timers.count)
        answer_paragraph(answer,
                         "Each time is a rank's total, among the ranks that have the span.");
    return NULL;
}

/* Those of --timers have a table of their own if there are marked sections too. */
static void add_timer_files(const struct request *request, const struct run *run,
                            struct answer *answer)
{
    AUTO_TIMERS timer_list timers = {0};
    timers_of_run(run->summary, &(struct spans){0}, run->narrowed, &timers);
    if (timers.count)
        timer_table_add(answer, answer->main ? "timers" : "rows",
                        answer->main ? "From timer files" : "", &timers, NULL)
            ->shown = request_top(request, USUAL_ROWS);
    else if (json_object_get(run->summary, "timers"))
        answer_warn(
            answer, "timers-left-out",
            "timer files do not say when a timer ran, so a part of the run has none of theirs");
}

static bool has_any(const struct spans *spans)
{
    array_each (group, &spans->groups)
        if (group->durations_s.count)
            return true;
    return false;
}

struct error *ask_spans(const struct request *request, struct answer *answer)
{
    const char *operand = request_operand(request, 0, "last");
    if (select_means_foreign_file(request, operand))
        return ask_of_log(request, operand, answer);
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const struct entry *job = NULL;
    if (!select_names_one(operand))
        TRY(select_if_job(&catalog, operand, &job));
    if (job)
        return ask_of_job(request, job, answer);
    AUTO_RUN struct run run;
    TRY(run_open(&run, operand, request, answer));
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&run.recording, &run.window, &spans));
    series points = {0};
    struct error *error = NULL;
    if (!summary_has_warning(run.summary, "marks-buffered"))
        error = recording_scan(&run.recording, TABLE_TREE,
                               COLUMN(TREE_TIME) | COLUMN(METRIC_CPU) | COLUMN(METRIC_MEMORY),
                               add_point, &points);
    run_add_title(&run, request, "Spans", answer);
    bool has_marks = has_any(&spans);
    if (has_marks || run.narrowed || !json_object_get(run.summary, "timers"))
        add_table(request, &spans, &points, answer);
    array_free(&points);
    add_timer_files(request, &run, answer);
    warn_if_none(answer);
    if (has_marks && run_has_stacks(&run))
        answer_hint(answer, "For what ran inside one: runprof-analyze hot --span LABEL");
    const json_t *tags = json_object_get(run.summary, "tags");
    if (strtol(json_text_at(tags, "ranks"), NULL, 10) > 1)
        answer_hint(
            answer, "This is rank %s alone. For all ranks: runprof-analyze spans job=%s,step=%s",
            json_text_at(tags, "rank"), json_text_at(tags, "job"), json_text_at(tags, "step"));
    return error;
}
