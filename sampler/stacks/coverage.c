/* Reconciles samples with the CPU clocks, so that what no stack covers is shown and explained. */
#include <math.h>

#include "proc/base/text.h"
#include "sampler/stacks/state.h"

/* Less than this may be the loader's work before the agent starts, or a sample on its way. */
#define SMALLEST_GAP_S 0.03

struct stack_coverage *coverage_of(struct process *process)
{
    if (!process->coverage)
        process->coverage = allocate(1, sizeof *process->coverage);
    return process->coverage;
}

void coverage_settle(struct stacks *stacks, struct process *process, bool ended)
{
    struct stack_coverage *coverage = coverage_of(process);
    double cpu_s = process->totals.own[METRIC_CPU] - process->program.base[METRIC_CPU],
           gap_s = cpu_s - coverage->covered_s;
    const char *reason = coverage->reason;
    if (!coverage->has_agent && !reason && !ended && gap_s > 0)
        reason = coverage->reason = stacks->interface->explain(stacks->unwinder, process->pid);
    if (coverage->read_from_outside)
        reason =
            ended ? "native threads, and Python stacks that changed while read from outside" : NULL;
    /* Where the agent runs, only a gap far beyond the error of sampling means anything. */
    if (coverage->has_agent && !reason && ended && gap_s > 0.1 * cpu_s + 10 / stacks->hz)
        reason = "threads too brief to sample, or that block the signal";
    if (!reason || !(gap_s >= SMALLEST_GAP_S || (ended && gap_s > 0 && coverage->covered_s > 0)))
        return;
    AUTO_FREE char *remark = text_format("[no stack for %s: %s]", process->program.role, reason);
    double now_s = stacks->tree->now_s;
    naming_queue_write(stacks,
                       &(struct stack_sample){
                           .start_s = coverage->covered_until_s > 0 ? coverage->covered_until_s
                                                                    : fmax(0, now_s - gap_s),
                           .end_s = now_s,
                           .seconds = gap_s,
                           .process = process->program.row,
                           .stack = stacks_marker(stacks, remark),
                           .file = NO_ROW,
                           .activity = ACTIVITY_UNCOVERED,
                       });
    coverage->covered_s = cpu_s;
    coverage->covered_until_s = now_s;
}
