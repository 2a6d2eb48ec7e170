/* Decides, at one moment, which waits hold the job up and which merely wait for those. Without
 * this, parked helper threads and waiting parents would bury the real cost. */
#include "sampler/stacks/state.h"

/* A thread that works, and waits only briefly for a lock, is contending rather than parked. */
#define BRIEF_WAIT_S 0.05
#define WORKING_SHARE 0.01

/* Lower is likelier to be the cause. A process's first thread speaks for it, unless it waits for
 * another thread or process; and a child speaks before its parent. */
static int rank_of(const struct process *process, const struct waiter *waiter)
{
    bool helper = waiter->wait.tid != process->pid;
    enum activity activity = waiter->wait.activity;
    if (waiter_on_file(waiter))
        return 0;
    if (activity == ACTIVITY_CHILD)
        return 40;
    if (activity == ACTIVITY_LOCK)
        return 30 + helper;
    return 1 + 10 * helper + 2 * process->observed->has_children + (activity != ACTIVITY_SLEEP);
}

/* A child too brief to be seen, or a process on its way out, is at work all the same. */
static bool hides_work(const struct process *process, const struct waiter *waiter)
{
    if (waiter->result == LOOK_GONE)
        return waiter->wait.tid == process->pid && process->stat.state != 'Z';
    return waiter_blocked(waiter) && waiter->wait.activity == ACTIVITY_CHILD &&
           !process->observed->has_children;
}

struct holdup holdup_find(const struct tree *tree)
{
    struct holdup holdup = {.rank = INT32_MAX};
    array_each (process, &tree->processes) {
        const struct process *parent = (*process)->parent;
        if ((*process)->observed)
            (*process)->observed->has_children = false;
        if (parent && parent->observed && !(*process)->gone && !process_is_zombie(*process))
            parent->observed->has_children = true;
    }
    array_each (process, &tree->processes) {
        array_each (thread, &(*process)->threads) {
            const struct waiter *waiter = thread->waiter;
            if (!waiter)
                continue;
            holdup.running |= waiter->result == LOOK_RUNNING || hides_work(*process, waiter);
            holdup.any_refused |= waiter->result == LOOK_REFUSED;
            if (waiter_blocked(waiter) && rank_of(*process, waiter) < holdup.rank)
                holdup.rank = rank_of(*process, waiter);
        }
    }
    return holdup;
}

unsigned holdup_flags(const struct holdup *holdup, const struct process *process,
                      const struct waiter *waiter, double now_s)
{
    enum activity activity = waiter->wait.activity;
    /* Its child is the cause, even one that lives too briefly to be seen. */
    if (activity == ACTIVITY_CHILD)
        return SHOT_PARKED;
    if (waiter_on_file(waiter) || (!holdup->running && rank_of(process, waiter) == holdup->rank))
        return 0;
    if (activity == ACTIVITY_LOCK)
        return now_s - waiter->moved_s < BRIEF_WAIT_S && waiter->recent_run_s > WORKING_SHARE
                   ? SHOT_SECONDARY
                   : SHOT_PARKED;
    bool idle = holdup->running || holdup->rank == 0 || waiter->wait.tid != process->pid ||
                process->observed->has_children;
    return idle ? SHOT_PARKED : SHOT_SECONDARY;
}
