/* spans: how long the job's marked sections took and what they used, or how they differ between
 * ranks. */

#include <math.h>

#include "analyze/commands.h"
#include "analyze/model/span_usage.h"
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

static void add_table(const struct request *request, const struct spans *spans,
                      const usage_points *points, struct answer *answer)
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
        struct span_usage usage = span_usage_of_group(points, group);
        json_set_number(row, "cpu_s", usage.cpu_s);
        json_set_number(row, "peak_memory_bytes", usage.peak_memory_bytes);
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
    add_table(request, &spans, &(usage_points){0}, answer);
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
    usage_points points = {0};
    struct error *error = usage_points_read(&run, &points);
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
