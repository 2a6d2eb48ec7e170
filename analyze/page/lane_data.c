#include "analyze/page/lane_data.h"

#include <math.h>

#include "analyze/model/spans.h"
#include "analyze/model/usage_query.h"
#include "analyze/page/step_data.h"
#include "proc/base/escape.h"

enum {
    MOST_STRETCHES = 1500,
    MOST_LABELS = 64,
    FULL_LABELS = 8, /* the rest get a tenth as many stretches */
    MOST_LABELS_WITH_SHARES = 16,
    MOST_PROCESSES = 400,
    COMMAND_LIMIT = 300
};

static int by_length(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return COMPARE(b->end_s - b->start_s, a->end_s - a->start_s);
}

/* The longest, if there are too many. */
static json_t *add_lane(json_t *lanes, const char *label, struct stretch *stretches, size_t count,
                        size_t most)
{
    json_t *lane = json_add_object(lanes), *list = json_list(lane, "stretches");
    json_set_text(lane, "label", label);
    json_set_number(lane, "count", (double)count);
    if (count)
        qsort(stretches, count, sizeof *stretches, by_length);
    for (size_t i = 0; i < count && i < most; i++)
        json_array_append_new(list, json_pack("[o,o]", json_from_number(stretches[i].start_s),
                                              json_from_number(stretches[i].end_s)));
    return lane;
}

static struct error *add_phases(json_t *time, const struct run *run)
{
    __attribute__((cleanup(phases_deinit))) struct phases phases;
    TRY(run_phases(run, NAN, &phases));
    for (enum phase_kind kind = PHASE_STARTUP; kind < PHASE_KINDS; kind++) {
        window stretches = {0};
        array_each (phase, &phases.found)
            if (phase->kind == kind)
                *array_push(&stretches) = (struct stretch){phase->start_s, phase->end_s};
        add_lane(json_list(time, "phases"), phase_names[kind], stretches.items, stretches.count,
                 MOST_STRETCHES);
        array_free(&stretches);
    }
    return NULL;
}

/* How much of each step lies in any of the stretches. It stands in for those that are left out. */
static void add_shares(json_t *lane, struct span_group *group, double length_s, size_t steps)
{
    window inside = {0};
    *array_push(&inside) = (struct stretch){0, length_s};
    window_intersect(&inside, group->stretches.items, group->stretches.count);
    AUTO_NUMBERS number_array shares = {0};
    double step_s = length_s / (double)steps;
    for (size_t i = 0; i < steps; i++)
        *array_push(&shares) = window_share(&inside, (double)i * step_s, (double)(i + 1) * step_s);
    step_data_set(lane, "shares", &shares, 1e-5);
    array_free(&inside);
}

static struct span_group *longest_group(const struct spans *spans)
{
    struct span_group *longest = NULL;
    array_each (group, &spans->groups)
        if (group->stretches.count && (!longest || group->total_s > longest->total_s))
            longest = group;
    return longest;
}

static struct error *add_spans(json_t *time, const struct run *run, size_t steps)
{
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&run->recording, &run->window, &spans));
    json_t *lanes = json_list(time, "spans");
    size_t labels = 0, with_shares = 0;
    array_each (group, &spans.groups)
        labels += group->stretches.count > 0;
    json_set_number(time, "labelCount", (double)labels);
    for (size_t i = 0; i < labels && i < MOST_LABELS; i++) {
        struct span_group *group = longest_group(&spans);
        size_t most = i < FULL_LABELS ? MOST_STRETCHES : MOST_STRETCHES / 10;
        json_t *lane = add_lane(lanes, spans.labels.texts.items[group - spans.groups.items],
                                group->stretches.items, group->stretches.count, most);
        if (group->stretches.count > most && with_shares++ < MOST_LABELS_WITH_SHARES)
            add_shares(lane, group, run->wall_s, steps);
        group->stretches.count = 0;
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

struct error *lane_data_add(json_t *time, const struct run *run, size_t steps)
{
    TRY(add_phases(time, run));
    TRY(add_spans(time, run, steps));
    return add_processes(time, run);
}
