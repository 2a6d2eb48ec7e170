/* The JSON that Chrome's tracing and Perfetto read: counters, phases and spans for the whole job,
 * and a track for each process. */
#include <math.h>

#include "analyze/export/export.h"
#include "analyze/model/curves.h"
#include "analyze/model/spans.h"
#include "analyze/model/usage_query.h"
#include "proc/base/text.h"

enum { JOB = 0, PHASES = 1, FIRST_LABEL = 2 };

struct track {
    char *name;
    bool is_counter;
    double last_s, last_value, shown;
};

struct trace {
    const struct run *run;
    struct buffer *out;
    union cell previous[TREE_COLUMNS];
    double shown[SERIES_COUNT]; /* the last value of each */
    struct track *tracks;       /* by series */
    bool has_events;
};

static double microseconds(double time_s)
{
    return round(time_s * 1e6);
}

static void put(struct trace *trace, json_t *event)
{
    if (trace->has_events)
        buffer_add_char(trace->out, ',');
    trace->has_events = true;
    export_json(trace->out, event);
    json_decref(event);
}

static void put_name(struct trace *trace, const char *kind, int pid, int tid, const char *name)
{
    put(trace, json_pack("{s:s,s:s,s:i,s:i,s:{s:o}}", "ph", "M", "name", kind, "pid", pid, "tid",
                         tid, "args", "name", json_from_text(name)));
}

static void put_slice(struct trace *trace, int pid, int tid, const char *name,
                      struct stretch stretch, json_t *arguments)
{
    if (!(window_share(&trace->run->window, stretch.start_s, stretch.end_s) > 0)) {
        json_decref(arguments);
        return;
    }
    put(trace,
        json_pack("{s:s,s:o,s:i,s:i,s:o,s:o,s:o}", "ph", "X", "name", json_from_text(name), "pid",
                  pid, "tid", tid, "ts", json_from_number(microseconds(stretch.start_s)), "dur",
                  json_from_number(microseconds(stretch.end_s) - microseconds(stretch.start_s)),
                  "args", arguments));
}

/* A viewer holds a counter's value until the next, so only changes are written. */
static void put_counter(struct trace *trace, const char *name, double time_s, double value,
                        double *shown)
{
    if (!isfinite(value) || value == *shown)
        return;
    *shown = value;
    put(trace, json_pack("{s:s,s:o,s:i,s:o,s:{s:o}}", "ph", "C", "name", json_from_text(name),
                         "pid", JOB, "ts", json_from_number(microseconds(time_s)), "args", "value",
                         json_from_number(value)));
}

/* Every level, and the main rates. A rate holds from the start of its interval. */
static void put_counters(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    static const char *const rates[COUNTER_COUNT] = {[METRIC_CPU] = "cores",
                                                     [METRIC_SYSCALL_READ] = "read_bytes_per_s",
                                                     [METRIC_SYSCALL_WRITE] = "write_bytes_per_s"};
    struct trace *trace = context;
    double from_s = trace->previous[TREE_TIME].number, to_s = row[TREE_TIME].number;
    bool included = window_includes(&trace->run->window, to_s);
    for (int metric = 0; included && metric < SERIES_COUNT; metric++) {
        double value = row[metric].number, *shown = &trace->shown[metric];
        if (metric >= COUNTER_COUNT) {
            put_counter(trace, metric_table[metric].name, to_s, value, shown);
        } else if (rates[metric]) {
            double rate = (value - trace->previous[metric].number) / (to_s - from_s);
            put_counter(trace, rates[metric], from_s, round(rate * 1e3) / 1e3, shown);
        }
    }
    memcpy(trace->previous, row, sizeof trace->previous);
}

static void put_series_sample(void *context, size_t series, double time_s, double value)
{
    struct trace *trace = context;
    struct track *track = &trace->tracks[series];
    double length_s = time_s - track->last_s;
    if (track->is_counter && length_s < SHORTEST_RATE_S)
        return;
    bool included = window_includes(&trace->run->window, time_s);
    if (included && track->is_counter)
        put_counter(trace, track->name, track->last_s,
                    counter_rate(track->last_value, value, length_s), &track->shown);
    else if (included)
        put_counter(trace, track->name, time_s, value, &track->shown);
    track->last_s = time_s;
    track->last_value = value;
}

static struct error *put_series(struct trace *trace)
{
    AUTO_SERIES struct series_list list;
    TRY(series_list_read(&trace->run->recording, &list));
    trace->tracks = allocate(list.series.count, sizeof *trace->tracks);
    for (size_t i = 0; i < list.series.count; i++) {
        const struct series_info *info = &list.series.items[i];
        AUTO_FREE char *caption = series_caption(info);
        char *name =
            *info->instance ? text_format("%s (%s)", caption, info->instance) : text_copy(caption);
        trace->tracks[i] = (struct track){name, info->is_counter, NAN, NAN, NAN};
    }
    struct error *error = series_scan(&trace->run->recording, &list, put_series_sample, trace);
    for (size_t i = 0; i < list.series.count; i++)
        free(trace->tracks[i].name);
    free(trace->tracks);
    return error;
}

static struct error *put_processes(struct trace *trace)
{
    struct usage usage;
    struct error *error = usage_query_read(trace->run, USAGE_BY_PROCESS,
                                           COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE), &usage);
    array_each (group, &usage.groups) {
        if (!usage_query_counts(trace->run, group))
            continue;
        put_name(trace, "process_name", group->pid, group->pid, group->role);
        put_slice(trace, group->pid, group->pid, group->role,
                  (struct stretch){group->start_s, known_or(group->end_s, trace->run->wall_s)},
                  json_pack("{s:o,s:o,s:o}", "command", json_from_text(group->command), "cpu_s",
                            json_from_number(group->counters[METRIC_CPU]), "peak_memory_bytes",
                            json_from_number(group->peak_memory_bytes)));
    }
    usage_deinit(&usage);
    return error;
}

/* When a thread began is not recorded, so it gets a named track with its totals at its last row. */
static struct error *put_threads(struct trace *trace, struct run *run)
{
    AUTO_THREADS struct threads threads;
    TRY(threads_read(run, &threads));
    array_each (life, &threads.lives) {
        if (life->tid == life->process->pid || !window_includes(&run->window, life->last_s))
            continue;
        put_name(trace, "thread_name", life->process->pid, life->tid, life->name);
        put(trace,
            json_pack("{s:s,s:s,s:i,s:i,s:o,s:{s:o,s:o}}", "ph", "i", "name", "totals", "pid",
                      life->process->pid, "tid", life->tid, "ts",
                      json_from_number(microseconds(life->last_s)), "args", "cpu_s",
                      json_from_number(life->cpu_s), "wakeups", json_from_number(life->wakeups)));
    }
    return NULL;
}

static int by_start(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    int order = COMPARE(a->start_s, b->start_s);
    return order ? order : COMPARE(a->end_s, b->end_s);
}

/* A viewer takes slices that overlap on one track for caller and callee. So a span goes on the
 * first of its label's tracks that is free. Returns how many tracks that took. */
static int put_label(struct trace *trace, const char *label, struct span_group *group,
                     int first_tid)
{
    AUTO_NUMBERS number_array ends_us = {0}; /* by track */
    array_sort(&group->stretches, by_start);
    array_each (stretch, &group->stretches) {
        size_t lane = 0;
        while (lane < ends_us.count && ends_us.items[lane] > microseconds(stretch->start_s))
            lane++;
        int tid = first_tid + (int)lane;
        if (lane == ends_us.count) {
            AUTO_FREE char *name =
                lane ? text_format("%s (%zu)", label, lane + 1) : text_copy(label);
            put_name(trace, "thread_name", JOB, tid, name);
            array_extend(&ends_us, lane + 1);
        }
        ends_us.items[lane] = microseconds(stretch->end_s);
        put_slice(trace, JOB, tid, label, *stretch, json_object());
    }
    return (int)ends_us.count;
}

static struct error *put_spans(struct trace *trace)
{
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&trace->run->recording, &trace->run->window, &spans));
    int tid = FIRST_LABEL;
    for (size_t i = 0; i < spans.groups.count; i++)
        tid += put_label(trace, spans.labels.texts.items[i], &spans.groups.items[i], tid);
    return NULL;
}

struct error *export_trace(struct run *run, const struct request *request, struct answer *answer)
{
    struct buffer *out = &answer->file;
    (void)request;
    struct trace trace = {run, out};
    metrics_set_unknown(trace.shown, SERIES_COUNT);
    buffer_add_text(out, "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n");
    put_name(&trace, "process_name", JOB, 0, json_text_at(run->summary, "name"));
    schema_blank_row(TABLE_TREE, trace.previous);
    /* The counters are the whole job's. */
    if (!run->role) {
        TRY(recording_scan(&run->recording, TABLE_TREE, ALL_COLUMNS, put_counters, &trace));
        TRY(put_series(&trace));
    }
    TRY(put_processes(&trace));
    TRY(put_threads(&trace, run));

    __attribute__((cleanup(phases_deinit))) struct phases phases;
    TRY(run_phases(run, NAN, &phases));
    put_name(&trace, "thread_name", JOB, PHASES, "phases");
    array_each (phase, &phases.found)
        put_slice(&trace, JOB, PHASES, phase_names[phase->kind],
                  (struct stretch){phase->start_s, phase->end_s}, json_object());

    TRY(put_spans(&trace));
    buffer_add_text(out, "]}\n");
    return NULL;
}
