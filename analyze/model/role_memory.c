#include "analyze/model/role_memory.h"

#include <math.h>

#include "analyze/model/usage_query.h"

struct layering {
    const struct run *run;
    const struct timeline *timeline;
    struct role_memory *out;
    number_array last_bytes, highest; /* by process; by step */
    double time_s, held[MEMORY_LAYERS], spike_bytes;
    size_t spike_layer;
};

static size_t step_of(const struct timeline *timeline, double time_s)
{
    double steps = (double)timeline->cores.count;
    return (size_t)fmin(
        fmax(ceil((time_s - timeline->start_s) / (timeline->end_s - timeline->start_s) * steps) - 1,
             0),
        steps - 1);
}

/* Makes the present moment the one that the step shows, if more is held now. */
static void offer(struct layering *layering, size_t step)
{
    double sum = layering->spike_bytes;
    for (size_t layer = 0; layer < layering->out->count; layer++)
        sum += layering->held[layer];
    if (!(sum > layering->highest.items[step]))
        return;
    layering->highest.items[step] = sum;
    for (size_t layer = 0; layer < layering->out->count; layer++) {
        double bytes = layering->held[layer];
        if (layer == layering->spike_layer)
            bytes += layering->spike_bytes;
        layering->out->bytes[layer].items[step] = bytes;
    }
}

/* A level holds until the next moment, but a spike belongs to its own. */
static void close_moment(struct layering *layering, double next_s)
{
    const struct timeline *timeline = layering->timeline;
    bool reaches = next_s > timeline->start_s && layering->time_s <= timeline->end_s;
    for (size_t step = step_of(timeline, layering->time_s);
         reaches && step <= step_of(timeline, next_s); step++) {
        offer(layering, step);
        layering->spike_bytes = 0;
    }
    layering->spike_bytes = 0;
    layering->time_s = next_s;
}

static void add_sample(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct layering *layering = context;
    const struct run_process *process = run_process_at(layering->run, row[SAMPLE_PROCESS]);
    double spike_bytes = known_or(row[METRIC_SPIKE].number, 0),
           bytes = row[METRIC_MEMORY].number - spike_bytes;
    if (!process || !isfinite(bytes))
        return;
    if (row[SAMPLE_TIME].number > layering->time_s)
        close_moment(layering, row[SAMPLE_TIME].number);
    size_t layer = 0;
    while (layer + 1 < layering->out->count && layering->out->roles[layer] != process->role)
        layer++;
    double *last = &layering->last_bytes.items[process - layering->run->processes.items];
    layering->held[layer] += bytes - *last;
    *last = bytes;
    if (spike_bytes > layering->spike_bytes) {
        layering->spike_bytes = spike_bytes;
        layering->spike_layer = layer;
    }
}

static int by_peak(const void *a, const void *b)
{
    return COMPARE(known_or(((const struct usage_group *)b)->peak_memory_bytes, 0),
                   known_or(((const struct usage_group *)a)->peak_memory_bytes, 0));
}

static struct error *choose_roles(struct run *run, struct role_memory *out)
{
    struct usage usage;
    struct error *error =
        usage_query_read(run, USAGE_BY_ROLE, COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE), &usage);
    array_sort(&usage.groups, by_peak);
    array_each (group, &usage.groups) {
        if (!(group->peak_memory_bytes > 0))
            break;
        out->has_others = out->count == MEMORY_LAYERS;
        if (out->has_others)
            out->roles[MEMORY_LAYERS - 1] = "others";
        else
            out->roles[out->count++] = names_keep(&run->roles, group->role);
    }
    usage_deinit(&usage);
    return error;
}

struct error *role_memory_read(struct run *run, const struct timeline *timeline,
                               struct role_memory *out)
{
    *out = (struct role_memory){0};
    TRY(run_load_processes(run));
    TRY(choose_roles(run, out));
    if (!out->count || !(timeline->end_s > timeline->start_s))
        return NULL;
    struct layering layering = {run, timeline, out};
    array_extend(&layering.last_bytes, run->processes.count);
    array_extend(&layering.highest, timeline->cores.count);
    for (size_t layer = 0; layer < out->count; layer++)
        array_extend(&out->bytes[layer], timeline->cores.count);
    struct error *error = recording_scan(&run->recording, TABLE_PROCESS_SAMPLES,
                                         COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) |
                                             COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE),
                                         add_sample, &layering);
    close_moment(&layering, timeline->end_s);
    array_free(&layering.last_bytes);
    array_free(&layering.highest);
    return error;
}

void role_memory_deinit(struct role_memory *memory)
{
    for (size_t layer = 0; layer < MEMORY_LAYERS; layer++)
        array_free(&memory->bytes[layer]);
}
