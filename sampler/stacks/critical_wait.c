#include "sampler/stacks/critical_wait.h"

#include "sampler/stacks/coverage.h"

/* A thread that works, and waits only briefly for a lock, is contending rather than parked. */
#define BRIEF_WAIT_S 0.05
#define WORKING_SHARE 0.01

static struct wait_order order_of(const struct process *process, const struct thread_waits *waits)
{
    bool helper = waits->wait.tid != process->pid;
    enum activity activity = waits->wait.activity;
    if (waits_on_file(waits))
        return (struct wait_order){.kind = WAIT_FOR_FILE};
    if (activity == ACTIVITY_CHILD)
        return (struct wait_order){.kind = WAIT_FOR_CHILD};
    if (activity == ACTIVITY_LOCK)
        return (struct wait_order){.kind = WAIT_FOR_LOCK, .is_helper_thread = helper};
    return (struct wait_order){.kind = WAIT_ORDINARY,
                               .is_helper_thread = helper,
                               .has_children = process->coverage->has_children,
                               .is_not_sleep = activity != ACTIVITY_SLEEP};
}

static bool comes_before(struct wait_order a, struct wait_order b)
{
    if (a.kind != b.kind)
        return a.kind < b.kind;
    if (a.is_helper_thread != b.is_helper_thread)
        return b.is_helper_thread;
    if (a.has_children != b.has_children)
        return b.has_children;
    return !a.is_not_sleep && b.is_not_sleep;
}

/* A child too brief to be seen, or a process on its way out, is at work all the same. */
static bool hides_work(const struct process *process, const struct thread_waits *waits)
{
    if (waits->result == SNAPSHOT_GONE)
        return waits->wait.tid == process->pid && process->stat.state != 'Z';
    return is_blocked(waits) && waits->wait.activity == ACTIVITY_CHILD &&
           !process->coverage->has_children;
}

/* A parent comes before its children, so one pass does. */
static void note_who_has_children(const struct tree *tree)
{
    array_each (process, &tree->processes) {
        const struct process *parent = (*process)->parent;
        if ((*process)->coverage)
            (*process)->coverage->has_children = false;
        if (parent && parent->coverage && process_is_living(*process))
            parent->coverage->has_children = true;
    }
}

struct critical_wait critical_wait_find(const struct tree *tree)
{
    struct critical_wait critical = {.order.kind = WAIT_NONE};
    note_who_has_children(tree);
    array_each (process, &tree->processes) {
        array_each (thread, &(*process)->threads) {
            const struct thread_waits *waits = thread->waits;
            if (!waits)
                continue;
            critical.running |= waits->result == SNAPSHOT_RUNNING || hides_work(*process, waits);
            critical.any_refused |= waits->result == SNAPSHOT_REFUSED;
            if (is_blocked(waits) && comes_before(order_of(*process, waits), critical.order))
                critical.order = order_of(*process, waits);
        }
    }
    return critical;
}

unsigned critical_wait_flags(const struct critical_wait *critical, const struct process *process,
                             const struct thread_waits *waits, double now_s)
{
    struct wait_order order = order_of(process, waits);
    /* Its child is the cause, even one that lives too briefly to be seen. */
    if (order.kind == WAIT_FOR_CHILD)
        return STACK_FLAG_PARKED;
    bool holds_job_up = !critical->running && !comes_before(critical->order, order);
    if (order.kind == WAIT_FOR_FILE || holds_job_up)
        return 0;
    if (order.kind == WAIT_FOR_LOCK) {
        bool is_contending =
            now_s - waits->moved_s < BRIEF_WAIT_S && waits->recent_run_s > WORKING_SHARE;
        return is_contending ? STACK_FLAG_SECONDARY : STACK_FLAG_PARKED;
    }
    bool job_is_at_work = critical->running || critical->order.kind == WAIT_FOR_FILE;
    bool idle = job_is_at_work || order.is_helper_thread || order.has_children;
    return idle ? STACK_FLAG_PARKED : STACK_FLAG_SECONDARY;
}
