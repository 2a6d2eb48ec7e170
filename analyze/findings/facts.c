#include "analyze/findings/facts.h"

#include "analyze/model/demand.h"
#include "analyze/model/gpu_work.h"
#include "writer/series.h"

struct last_value {
    long series;
    double *value;
};

static void note_last(void *context, size_t series, double time_s, double value)
{
    (void)time_s;
    const struct last_value *last = context;
    if ((long)series == last->series)
        *last->value = value;
}

static struct error *read_machine(const struct run *run, struct facts *facts)
{
    AUTO_SERIES struct series_list list;
    TRY(series_list_read(&run->recording, &list));
    struct series_info busy = series_info_of_node(NODE_BUSY);
    struct last_value last = {series_find(&list, busy.source, busy.name), &facts->machine_cpu_s};
    return series_scan(&run->recording, &list, note_last, &last);
}

static struct error *read_held_memory(const struct run *run, struct facts *facts)
{
    double peak_bytes = facts->metrics[METRIC_PEAK_MEMORY];
    facts->held_bytes = NAN;
    if (!(peak_bytes > summary_number(run->summary, "allocation", "memory_bytes") / 2))
        return NULL;
    struct demand demand;
    TRY(demand_read(run, &demand));
    facts->held_bytes = fmin(peak_bytes, demand.peak.copy_bytes);
    return NULL;
}

typedef struct error *budget_reader(struct run *run, const struct profile *profile,
                                    struct budget *out);

static struct error *gather(struct run *run, budget_reader *read_budget, struct facts *out)
{
    *out = (struct facts){.run = run,
                          .wall_s = run->wall_s,
                          .usable_cores = summary_number(run->summary, "allocation", "cores"),
                          .allotment = allotment_read(run->summary),
                          .machine_cpu_s = NAN,
                          .has_stacks = run_has_stacks(run)};
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        out->metrics[metric] = summary_metric(run->summary, metric);
    TRY(read_machine(run, out));
    TRY(read_held_memory(run, out));
    TRY(crowding_read(run, &out->crowding));
    bool is_often_idle = out->metrics[METRIC_IDLE_SHARE] > IDLE_PERCENT / 100.0;
    if (out->has_stacks && is_often_idle && out->metrics[METRIC_IDLE_WAKEUPS] > 0)
        TRY(sleepers_read_idle(run, NAN, &out->idle_sleepers));
    if (out->metrics[METRIC_MEMORY_GROWTH] > 0)
        TRY(leak_find(run, &out->leak));
    if (out->has_stacks) {
        TRY(weights_read_both(run, &out->running, &out->waiting));
        TRY(file_costs_read(&out->running, &out->waiting, &out->files));
        out->polling = polling_find(&out->waiting);
        TRY(computing_read(&out->running, &out->computing));
        TRY(holdings_read(run, &out->holdings));
        TRY(growers_read(run, &out->holdings, HOLDER_LINE, &out->growers));
    }
    TRY(read_budget(run, out->has_stacks ? &out->running.profile : NULL, &out->budget));
    TRY(budget_without_gpu_work(&out->budget, &out->without_gpu_work));
    return gpu_idle_read(&out->budget, &out->gpu_idle);
}

struct short_text facts_share(const struct facts *facts, double seconds)
{
    return human_share(fmin(1, seconds / facts->wall_s));
}

struct short_text facts_computing_share(const struct facts *facts, double seconds)
{
    bool queued = facts->computing.unqueued_s < 0.9 * facts->wall_s;
    double whole_s = queued ? facts->computing.unqueued_s : facts->wall_s;
    return short_text_format("%s of the run%s", human_share(fmin(1, seconds / whole_s)).text,
                             queued ? " (waits for a core aside)" : "");
}

bool facts_is_notable(const struct facts *facts, double seconds, double percent)
{
    return seconds >= FINDING_SHORTEST_S && seconds >= percent / 100 * facts->computing.unqueued_s;
}

struct error *facts_gather(struct run *run, struct facts *out)
{
    bool may_use_gpus = json_object_get(run->summary, "gpu");
    return gather(run, may_use_gpus ? budget_read_by_step : budget_read, out);
}

struct error *facts_gather_by_step(struct run *run, struct facts *out)
{
    return gather(run, budget_read_by_step, out);
}

void facts_deinit(struct facts *facts)
{
    growers_deinit(&facts->growers);
    holdings_deinit(&facts->holdings);
    computing_deinit(&facts->computing);
    gpu_idle_deinit(&facts->gpu_idle);
    array_free(&facts->without_gpu_work.parts);
    budget_deinit(&facts->budget);
    file_costs_deinit(&facts->files);
    weights_deinit(&facts->running);
    weights_deinit(&facts->waiting);
    crowding_deinit(&facts->crowding);
    sleepers_deinit(&facts->idle_sleepers);
}
