#include "sampler/stacks/coverage.h"

#include <math.h>

#include "sampler/events/preload.h"

/* Less than this may be the loader's work before the agent starts, or a sample on its way. */
#define SMALLEST_GAP_S 0.03
/* A program with no stacks is worth a warning once it has used this much. */
#define NOTABLE_COMMAND_S 0.1
#define NOTABLE_DESCENDANT_S 0.5
/* The agent starts after the constructors of the program's libraries, which may use this much. */
#define LONGEST_LOADING_S 10.0

struct stack_coverage *coverage_of(struct process *process)
{
    if (!process->coverage)
        process->coverage = allocate(1, sizeof *process->coverage);
    return process->coverage;
}

static enum stack_gap gap_after(enum stand_down_reason reason)
{
    switch (reason) {
    case STOOD_DOWN_SIGNAL:
        return GAP_SIGNAL_TAKEN;
    case STOOD_DOWN_SECCOMP:
        return GAP_SANDBOXED;
    case STOOD_DOWN_SANITIZER:
        return GAP_THREAD_SANITIZER;
    case STOOD_DOWN_LOCKING:
        return GAP_MEMORY_LOCKED;
    case STOOD_DOWN_LIMIT:
        return GAP_TIGHT_LIMIT;
    case STOOD_DOWN_SIGNAL_STACK:
        return GAP_SIGNAL_STACK;
    default:
        return GAP_NO_TIMER;
    }
}

void coverage_stand_down(struct stacks *stacks, struct process *process,
                         enum stand_down_reason reason)
{
    /* Go's runtime takes the signal, but that it is Go is what its user knows. */
    bool is_go = preload_obstacle(stacks->tree->fs, process->pid, GAP_NONE) == GAP_GO;
    coverage_of(process)->reason = is_go ? GAP_GO : gap_after(reason);
}

/* GAP_NONE if the gap is not to be written, or not yet. */
static enum stack_gap reason_for(const struct stack_coverage *coverage, double cpu_s, bool ended)
{
    if (coverage->read_from_outside)
        return ended ? GAP_READ_FROM_OUTSIDE : GAP_NONE;
    if (coverage->reason || !coverage->has_agent || !ended)
        return coverage->reason;
    /* Where the agent runs, only a gap far beyond the error of sampling means anything. */
    double error_s = 0.1 * cpu_s + 10 * coverage->longest_period_s;
    return cpu_s - coverage->covered_s > error_s ? GAP_BRIEF_THREADS : GAP_NONE;
}

/* Of the command itself it is said at once, unless its agent may only be late. */
static void tell_of_gap(struct stacks *stacks, const struct process *process, double gap_s)
{
    struct stack_coverage *coverage = process->coverage;
    enum stack_gap reason = coverage->reason;
    if (!reason || reason == GAP_AGENT_OFF || coverage->is_warned_of)
        return;
    bool is_command = process->pid == stacks->tree->root;
    bool is_certain = coverage->has_agent || reason == GAP_STATIC || reason == GAP_GO ||
                      reason == GAP_FOREIGN || reason == GAP_SETUID;
    bool is_notable =
        !coverage->read_from_outside &&
        coverage->explained_s + gap_s >= (is_command ? NOTABLE_COMMAND_S : NOTABLE_DESCENDANT_S);
    if (!is_notable && !(is_command && is_certain))
        return;
    const char *role = reason == GAP_ATTACHED ? "" : process->program.role;
    AUTO_FREE char *message = notices_describe_gap(reason, role);
    notices_say(&stacks->notices, "stacks-missing", message);
    if (is_notable)
        recorder_warn_about(stacks->tree->recorder, "stacks-missing", role ? role : "", "%s",
                            message);
    coverage->is_warned_of = is_notable;
}

static void write_gap(struct stacks *stacks, const struct process *process, enum stack_gap reason,
                      double gap_s)
{
    struct stack_coverage *coverage = process->coverage;
    double now_s = stacks->tree->now_s;
    struct stack_sample row = {
        .start_s =
            coverage->covered_until_s > 0 ? coverage->covered_until_s : fmax(0, now_s - gap_s),
        .end_s = now_s,
        .seconds = gap_s,
        .process = process->program.row,
        .stack = stack_rows_gap(&stacks->rows, reason, process->program.role),
        .file = NO_ROW,
        .activity = ACTIVITY_UNCOVERED,
    };
    naming_queue_write(&stacks->naming_queue, &row);
    coverage->explained_s += gap_s;
    coverage->covered_s += gap_s;
    coverage->covered_until_s = now_s;
}

void coverage_agent_started(struct stacks *stacks, struct process *process)
{
    struct stack_coverage *coverage = coverage_of(process);
    double loading_s = coverage->seen_cpu_s - coverage->covered_s;
    if (coverage->awaits_agent && loading_s >= SMALLEST_GAP_S)
        write_gap(stacks, process, GAP_LOADING, loading_s);
    coverage->has_agent = true;
    coverage->awaits_agent = false;
    coverage->reason = GAP_NONE;
}

static void find_obstacle(const struct stacks *stacks, const struct process *process)
{
    struct stack_coverage *coverage = process->coverage;
    struct procfs *fs = stacks->tree->fs;
    coverage->reason = preload_obstacle(fs, process->pid, stacks->agentless_gap);
    bool is_a_guess =
        coverage->reason == GAP_NOT_PRELOADED || coverage->reason == GAP_CONTAINER_SEALED;
    coverage->awaits_agent = is_a_guess && preload_was_asked_for(fs, process->pid);
}

void coverage_settle(struct stacks *stacks, struct process *process, bool ended)
{
    struct stack_coverage *coverage = coverage_of(process);
    double cpu_s = process->totals.own[METRIC_CPU] - process->program.base[METRIC_CPU] +
                   process->program.title.earlier_cpu_s;
    double gap_s = cpu_s - coverage->covered_s;
    coverage->longest_period_s = fmax(coverage->longest_period_s, 1 / stacks->running_hz);
    if (cpu_s > coverage->seen_cpu_s) {
        if (coverage->has_agent && !coverage->reason)
            stacks->load.new_cpu_s += cpu_s - coverage->seen_cpu_s;
        coverage->seen_cpu_s = cpu_s;
    }
    if (!coverage->has_agent && !coverage->reason && !ended && gap_s > 0)
        find_obstacle(stacks, process);
    if (coverage->awaits_agent && !ended && cpu_s < LONGEST_LOADING_S)
        return;
    tell_of_gap(stacks, process, gap_s);
    enum stack_gap reason = reason_for(coverage, cpu_s, ended);
    bool completes_account = ended && gap_s > 0 && coverage->covered_s > 0;
    bool is_worth_a_row = gap_s >= SMALLEST_GAP_S || completes_account;
    if (reason && is_worth_a_row)
        write_gap(stacks, process, reason, gap_s);
}
