#include "analyze/findings/facts.h"

static void note_busy(void *busy_s, enum table_id table, const union cell *row)
{
    (void)table;
    *(double *)busy_s = row[NODE_BUSY].number;
}

struct error *facts_gather(struct run *run, struct facts *out)
{
    *out = (struct facts){.run = run,
                          .wall_s = run->wall_s,
                          .usable_cores = summary_number(run->summary, "allocation", "cores"),
                          .allotment = allotment_read(run->summary),
                          .machine_cpu_s = NAN,
                          .has_stacks = run_has_stacks(run)};
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        out->metrics[metric] = summary_metric(run->summary, metric);
    TRY(recording_scan(&run->recording, TABLE_NODE, COLUMN(NODE_BUSY), note_busy,
                       &out->machine_cpu_s));
    if (out->metrics[METRIC_MEMORY_GROWTH] > 0)
        TRY(leak_find(run, &out->leak));
    if (out->has_stacks) {
        TRY(weights_read_both(run, &out->running, &out->waiting));
        out->polling = polling_find(&out->waiting);
    }
    return NULL;
}

void facts_deinit(struct facts *facts)
{
    weights_deinit(&facts->running);
    weights_deinit(&facts->waiting);
}
