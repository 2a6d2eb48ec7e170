/* Reconciles samples with the CPU clocks, so that what no stack covers is shown and explained. */
#include <math.h>

#include "proc/base/text.h"
#include "sampler/stacks/state.h"

/* Less than this may be the loader's work before the agent starts, or a sample on its way. */
#define SMALLEST_GAP_S 0.03

struct observed *coverage_of(struct process *process)
{
    if (!process->observed)
        process->observed = allocate(1, sizeof *process->observed);
    return process->observed;
}

void coverage_settle(struct stacks *stacks, struct process *process, bool ended)
{
    struct observed *observed = coverage_of(process);
    double cpu_s = process->ledger.own[METRIC_CPU] - process->image.base[METRIC_CPU],
           gap_s = cpu_s - observed->covered_s;
    const char *reason = observed->reason;
    if (!observed->has_agent && !reason && !ended && gap_s > 0)
        reason = observed->reason = stacks->interface->explain(stacks->unwinder, process->pid);
    if (observed->read_from_outside)
        reason =
            ended ? "native threads, and Python stacks that changed while read from outside" : NULL;
    /* Where the agent runs, only a gap far beyond the error of sampling means anything. */
    if (observed->has_agent && !reason && ended && gap_s > 0.1 * cpu_s + 10 / stacks->hz)
        reason = "threads too brief to sample, or that block the signal";
    if (!reason || !(gap_s >= SMALLEST_GAP_S || (ended && gap_s > 0 && observed->covered_s > 0)))
        return;
    AUTO_FREE char *remark = text_format("[no stack for %s: %s]", process->image.role, reason);
    double now_s = stacks->tree->now_s;
    backlog_write(stacks, &(struct shot){
                              .start_s = observed->covered_until_s > 0 ? observed->covered_until_s
                                                                       : fmax(0, now_s - gap_s),
                              .end_s = now_s,
                              .seconds = gap_s,
                              .process = process->image.row,
                              .stack = stacks_marker(stacks, remark),
                              .file = NO_ROW,
                              .activity = ACTIVITY_UNCOVERED,
                          });
    observed->covered_s = cpu_s;
    observed->covered_until_s = now_s;
}
