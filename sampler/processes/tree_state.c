#include "sampler/processes/tree_state.h"

struct process *tree_find(const struct tree *tree, pid_t pid)
{
    return map_pointer(&tree->by_pid, (uint64_t)pid);
}

struct process *tree_adopt(struct tree *tree, pid_t pid, struct process *parent)
{
    struct process *process = allocate(1, sizeof *process);
    *process = (struct process){.pid = pid, .parent = parent, .stale = true, .program.row = NO_ROW};
    process->unfollowed_cpu_s = NAN;
    process_totals_init(&process->totals);
    metrics_set_unknown(process->thread_totals, COUNTER_COUNT);
    metrics_set_unknown(process->io, SERIES_COUNT);
    metrics_set_unknown(process->values, SERIES_COUNT);
    *array_push(&tree->processes) = process;
    map_set_pointer(&tree->by_pid, (uint64_t)pid, process);
    return process;
}

size_t tree_living(const struct tree *tree)
{
    size_t count = 0;
    array_each (process, &tree->processes)
        count += process_is_living(*process);
    return count;
}
