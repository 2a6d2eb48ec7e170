#include "sampler/stacks/critical_wait.h"

#include "sampler/stacks/coverage.h"

/* A thread that works, and waits only briefly for a lock, is contending rather than parked. */
#define BRIEF_WAIT_S 0.05
#define WORKING_SHARE 0.01

/* Lower is likelier to be the cause. A process's first thread speaks for it, unless it waits for
 * another thread or process; and a child speaks before its parent. */
static int rank_of(const struct process *process, const struct thread_waits *waits)
{
    bool helper = waits->wait.tid != process->pid;
    enum activity activity = waits->wait.activity;
    if (waits_on_file(waits))
        return 0;
    if (activity == ACTIVITY_CHILD)
        return 40;
    if (activity == ACTIVITY_LOCK)
        return 30 + helper;
    return 1 + 10 * helper + 2 * process->coverage->has_children + (activity != ACTIVITY_SLEEP);
}

/* A child too brief to be seen, or a process on its way out, is at work all the same. */
static bool hides_work(const struct process *process, const struct thread_waits *waits)
{
    if (waits->result == SNAPSHOT_GONE)
        return waits->wait.tid == process->pid && process->stat.state != 'Z';
    return is_blocked(waits) && waits->wait.activity == ACTIVITY_CHILD &&
           !process->coverage->has_children;
}

struct critical_wait critical_wait_find(const struct tree *tree)
{
    struct critical_wait critical = {.rank = INT32_MAX};
    array_each (process, &tree->processes) {
        const struct process *parent = (*process)->parent;
        if ((*process)->coverage)
            (*process)->coverage->has_children = false;
        if (parent && parent->coverage && !(*process)->gone && !process_is_zombie(*process))
            parent->coverage->has_children = true;
    }
    array_each (process, &tree->processes) {
        array_each (thread, &(*process)->threads) {
            const struct thread_waits *waits = thread->waits;
            if (!waits)
                continue;
            critical.running |= waits->result == SNAPSHOT_RUNNING || hides_work(*process, waits);
            critical.any_refused |= waits->result == SNAPSHOT_REFUSED;
            if (is_blocked(waits) && rank_of(*process, waits) < critical.rank)
                critical.rank = rank_of(*process, waits);
        }
    }
    return critical;
}

unsigned critical_wait_flags(const struct critical_wait *critical, const struct process *process,
                             const struct thread_waits *waits, double now_s)
{
    enum activity activity = waits->wait.activity;
    /* Its child is the cause, even one that lives too briefly to be seen. */
    if (activity == ACTIVITY_CHILD)
        return STACK_FLAG_PARKED;
    if (waits_on_file(waits) || (!critical->running && rank_of(process, waits) == critical->rank))
        return 0;
    if (activity == ACTIVITY_LOCK)
        return now_s - waits->moved_s < BRIEF_WAIT_S && waits->recent_run_s > WORKING_SHARE
                   ? STACK_FLAG_SECONDARY
                   : STACK_FLAG_PARKED;
    bool idle = critical->running || critical->rank == 0 || waits->wait.tid != process->pid ||
                process->coverage->has_children;
    return idle ? STACK_FLAG_PARKED : STACK_FLAG_SECONDARY;
}
