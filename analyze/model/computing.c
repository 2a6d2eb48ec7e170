#include "analyze/model/computing.h"

#include "analyze/model/samples.h"
#include "analyze/model/timeline.h"
#include "analyze/model/usage_query.h"

enum { MOST_STEPS = 4096 };

struct scan {
    const struct run *run;
    const struct timeline *timeline;
    number_array cpu_before_s; /* at the start of each step, counting at least one core */
    double step_s;
    struct computing *out;
    const struct weights *running;
};

static size_t step_at(const struct scan *scan, double time_s)
{
    double step = (time_s - scan->timeline->start_s) / scan->step_s;
    return (size_t)fmin(fmax(step, 0), (double)scan->timeline->cores.count - 1);
}

static double busy_cores(const struct scan *scan, const struct stack_sample *sample)
{
    size_t last = step_at(scan, sample->end_s), first = step_at(scan, sample->start_s);
    if (first > last)
        first = last;
    double cpu_s = scan->cpu_before_s.items[last + 1] - scan->cpu_before_s.items[first];
    return fmax(1, cpu_s / (scan->step_s * (double)(last + 1 - first)));
}

static void add_sample(void *context, const struct stack_sample *sample)
{
    struct scan *scan = context;
    if (sample->activity != ACTIVITY_CPU || scan->running->awaits_gpu.items[sample->stack])
        return;
    const struct run *run = scan->run;
    double share = run->narrowed ? window_share(&run->window, sample->start_s, sample->end_s) : 1;
    double seconds = share * sample->seconds / busy_cores(scan, sample);
    scan->out->wall_s.items[sample->stack] += seconds;
    if (sample->flags & STACK_FLAG_COLLECTING)
        scan->out->collecting_s.items[sample->stack] += seconds;
}

struct error *computing_read(const struct weights *running, struct computing *out)
{
    const struct run *run = running->run;
    *out = (struct computing){0};
    array_extend(&out->wall_s, running->profile.stacks.count);
    array_extend(&out->collecting_s, running->profile.stacks.count);
    TRY(usage_query_read(run, USAGE_BY_ROLE,
                         COLUMN(METRIC_SYSTEM) | COLUMN(METRIC_MINOR_FAULTS) |
                             COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE) | COLUMN(METRIC_RSS) |
                             COLUMN(METRIC_HIGH_WATER),
                         &out->programs));
    AUTO_TIMELINE struct timeline timeline = {0};
    TRY(timeline_read(run, (size_t)fmin(fmax(run->wall_s / (2 * SHORTEST_RATE_S), 1), MOST_STEPS),
                      &timeline));
    struct scan scan = {run, &timeline, .out = out, running};
    scan.step_s = (timeline.end_s - timeline.start_s) / (double)timeline.cores.count;
    if (!timeline.cores.count || !(scan.step_s > 0))
        return NULL;
    array_extend(&scan.cpu_before_s, timeline.cores.count + 1);
    for (size_t step = 0; step < timeline.cores.count; step++) {
        double cores = known_or(timeline.cores.items[step], 0);
        scan.cpu_before_s.items[step + 1] =
            scan.cpu_before_s.items[step] + fmax(1, cores) * scan.step_s;
        out->busy_s += fmin(1, cores) * scan.step_s;
    }
    struct error *error =
        samples_scan(run, out->wall_s.count, SAMPLE_TIME_COLUMNS, add_sample, &scan);
    array_free(&scan.cpu_before_s);
    double queued_s = known_or(summary_metric(run->summary, METRIC_RUNQUEUE_WAIT), 0);
    out->unqueued_s = fmax(out->busy_s, run->wall_s - queued_s);
    return error;
}

void computing_deinit(struct computing *computing)
{
    array_free(&computing->wall_s);
    array_free(&computing->collecting_s);
    usage_deinit(&computing->programs);
}

double seconds_sum(const number_array *seconds)
{
    double sum = 0;
    array_each (item, seconds)
        sum += *item;
    return sum;
}

long *stacks_find_frame(const struct profile *profile, frame_test *test)
{
    AUTO_FREE bool *passes = allocate(profile->frames.count, sizeof *passes);
    for (size_t frame = 0; frame < profile->frames.count; frame++)
        passes[frame] = test(&profile->frames.items[frame]);
    long *found = allocate(profile->stacks.count, sizeof *found);
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        struct stack_node node = profile->stacks.items[stack];
        if (node.frame != NO_ROW && passes[node.frame])
            found[stack] = (long)stack;
        else
            found[stack] = node.parent == NO_ROW ? NO_ROW : found[node.parent];
    }
    return found;
}
