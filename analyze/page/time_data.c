#include "analyze/page/time_data.h"

#include <math.h>

#include "analyze/model/curves.h"
#include "analyze/model/role_memory.h"
#include "analyze/model/spans.h"
#include "analyze/model/usage_query.h"
#include "proc/base/escape.h"
#include "writer/summary/summary.h"

enum {
    MOST_STEPS = 4000,
    MOST_SERIES_STEPS = 1000,
    MOST_STRETCHES = 1500,
    SPAN_LANES = 8,
    MOST_PROCESSES = 400,
    COMMAND_LIMIT = 300
};
#define FINEST_STEP_S 0.005

static json_t *numbers(const number_array *values, double steps)
{
    json_t *list = json_array();
    array_each (value, values)
        json_array_append_new(list, json_from_number(round(*value * steps) / steps));
    return list;
}

static int by_length(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return COMPARE(b->end_s - b->start_s, a->end_s - a->start_s);
}

/* The longest, if there are too many. */
static json_t *lane(const char *label, struct stretch *stretches, size_t count)
{
    json_t *list = json_array();
    if (count)
        qsort(stretches, count, sizeof *stretches, by_length);
    for (size_t i = 0; i < count && i < MOST_STRETCHES; i++)
        json_array_append_new(list, json_pack("[o,o]", json_from_number(stretches[i].start_s),
                                              json_from_number(stretches[i].end_s)));
    return json_pack("{s:o,s:o,s:I}", "label", json_from_text(label), "stretches", list, "count",
                     (json_int_t)count);
}

static struct error *add_lanes(json_t *time, const struct run *run)
{
    __attribute__((cleanup(phases_deinit))) struct phases phases;
    TRY(run_phases(run, NAN, &phases));
    for (enum phase_kind kind = PHASE_STARTUP; kind < PHASE_KINDS; kind++) {
        window stretches = {0};
        array_each (phase, &phases.found)
            if (phase->kind == kind)
                *array_push(&stretches) = (struct stretch){phase->start_s, phase->end_s};
        json_array_append_new(json_list(time, "phases"),
                              lane(phase_names[kind], stretches.items, stretches.count));
        array_free(&stretches);
    }
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&run->recording, &run->window, &spans));
    json_t *lanes = json_list(time, "spans");
    while (json_array_size(lanes) < SPAN_LANES) {
        struct span_group *longest = NULL;
        array_each (group, &spans.groups)
            if (group->stretches.count && (!longest || group->total_s > longest->total_s))
                longest = group;
        if (!longest)
            break;
        json_array_append_new(lanes, lane(spans.labels.texts.items[longest - spans.groups.items],
                                          longest->stretches.items, longest->stretches.count));
        longest->stretches.count = 0;
    }
    return NULL;
}

/* Those that used most CPU time, each with its nearest ancestor among them. */
static struct error *add_processes(json_t *time, const struct run *run)
{
    struct usage usage;
    struct error *error = usage_query_read(run, USAGE_BY_PROCESS,
                                           COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE), &usage);
    size_t count = usage.groups.count < MOST_PROCESSES ? usage.groups.count : MOST_PROCESSES;
    struct map position = {0};
    for (size_t i = 0; i < count; i++)
        map_set_number(&position, usage.groups.items[i].row, i + 1);
    json_t *list = json_list(time, "processes");
    for (size_t i = 0; !error && i < count; i++) {
        struct usage_group *group = &usage.groups.items[i];
        long parent = run->processes.items[group->row].parent;
        while (parent != NO_ROW && !map_number(&position, (uint64_t)parent))
            parent = run->processes.items[parent].parent;
        json_t *row = json_add_object(list);
        group->command[utf8_fit(group->command, COMMAND_LIMIT)] = '\0';
        json_set_text(row, "role", group->role);
        json_set_text(row, "command", group->command);
        json_set_number(row, "pid", group->pid);
        json_set_number(row, "parent", (double)map_number(&position, (uint64_t)parent) - 1);
        json_set_number(row, "start", group->start_s);
        json_set_number(row, "end", known_or(group->end_s, run->wall_s));
        json_set_number(row, "cpu", group->counters[METRIC_CPU]);
        json_set_number(row, "memory", group->peak_memory_bytes);
    }
    json_set_number(time, "processCount", (double)usage.groups.count);
    map_deinit(&position);
    usage_deinit(&usage);
    return error;
}

static json_t *figures(const number_array *values)
{
    json_t *list = json_array();
    array_each (value, values)
        json_array_append_new(list, json_from_number(*value));
    return list;
}

/* A chart for each name, with a line for each instance. */
static struct error *add_series(json_t *time, const struct run *run, size_t steps)
{
    static const char *const units[] = {
        [UNIT_NONE] = "plain",      [UNIT_COUNT] = "plain",      [UNIT_SECONDS] = "seconds",
        [UNIT_BYTES] = "bytes",     [UNIT_BYTES_PER_S] = "rate", [UNIT_PER_S] = "frequency",
        [UNIT_PERCENT] = "percent", [UNIT_SHARE] = "share"};
    AUTO_CURVES struct curves curves;
    TRY(curves_read(run, NULL, steps < MOST_SERIES_STEPS ? steps : MOST_SERIES_STEPS, &curves));
    json_t *charts = json_list(time, "series");
    struct names captions = {0};
    array_each (curve, &curves.curves) {
        if (!curve_is_known(curve))
            continue;
        AUTO_FREE char *caption = series_caption(&curve->info);
        size_t index = names_intern(&captions, caption);
        if (index == json_array_size(charts)) {
            json_t *chart = json_add_object(charts);
            size_t unit = curve_unit(curve);
            json_set_text(chart, "caption", caption);
            json_set_text(chart, "help", curve->info.help);
            json_set_text(chart, "kind", unit < COUNT_OF(units) ? units[unit] : "plain");
            json_object_set_new(chart, "nodeWide", json_boolean(curve->info.is_node_wide));
        }
        json_t *line = json_add_object(json_list(json_array_get(charts, index), "lines"));
        json_set_text(line, "instance", curve->info.instance);
        json_object_set_new(line, "highest", figures(&curve->highest));
        if (!curve->info.is_counter)
            json_object_set_new(line, "lowest", figures(&curve->lowest));
    }
    names_deinit(&captions);
    return NULL;
}

struct error *page_add_time(struct page *page, struct run *run)
{
    AUTO_TIMELINE struct timeline timeline;
    AUTO_ROLE_MEMORY struct role_memory memory = {0};
    TRY(timeline_read(run, (size_t)fmin(fmax(run->wall_s / FINEST_STEP_S, 1), MOST_STEPS),
                      &timeline));
    bool too_brief = run->wall_s < 0.05 && !(summary_metric(run->summary, METRIC_PEAK_RSS_SUM) > 0);
    if (isnan(timeline.cores.items[0]) || too_brief) {
        html_element(&page->body, "p class=\"quiet\"", "This run has no samples over time.");
        return NULL;
    }
    TRY(role_memory_read(run, &timeline, &memory));
    json_t *time = json_section(page->data, "time");
    json_set_number(time, "length", timeline.end_s);
    json_object_set_new(time, "cores", numbers(&timeline.cores, 1e4));
    json_object_set_new(time, "peakCores", numbers(&timeline.peak_cores, 1e4));
    json_object_set_new(time, "memory", numbers(&timeline.memory_bytes, 1));
    json_object_set_new(time, "read", numbers(&timeline.read_bytes_per_s, 1));
    json_object_set_new(time, "written", numbers(&timeline.write_bytes_per_s, 1));
    json_object_set_new(time, "peakTraffic", numbers(&timeline.peak_bytes_per_s, 1));
    json_set_number(time, "peakTime", summary_number(run->summary, "peak", "time_s"));
    json_set_number(time, "peakMemory", summary_metric(run->summary, METRIC_PEAK_MEMORY));
    json_t *layers = json_list(time, "layers");
    for (size_t i = 0; i < memory.count; i++)
        json_array_append_new(layers,
                              json_pack("{s:o,s:o}", "role", json_from_text(memory.roles[i]),
                                        "bytes", numbers(&memory.bytes[i], 1)));
    TRY(add_series(time, run, timeline.cores.count));
    TRY(add_lanes(time, run));
    return add_processes(time, run);
}
