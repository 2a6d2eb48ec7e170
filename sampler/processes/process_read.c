#include "sampler/processes/process_read.h"

#include <errno.h>
#include <math.h>

#include "sampler/processes/program.h"
#include "sampler/processes/threads.h"

void process_warn_unreadable(struct tree *tree, const struct process *process, const char *code,
                             const char *what)
{
    const char *role = process->program.role ? process->program.role : "a process";
    recorder_warn_about(
        tree->recorder, code, role,
        "the kernel does not show the %s of %s (pid %d), which is setuid, non-dumpable "
        "or another user's; totals leave that part out",
        what, role, process->pid);
}

/* A vfork or CLONE_VM child shows all of its parent's memory as its own. */
static bool borrows_memory(struct tree *tree, const struct process *process)
{
    const struct process *parent = process->parent;
    if (!process->stat.forked || !parent)
        return false;
    int shared = procfs_share_memory(tree->fs, process->pid, parent->pid);
    if (shared >= 0)
        return shared;
    /* Without kcmp: a real fork never has as many file pages mapped as its parent. */
    struct process_status own, parents;
    if (read_status(tree->fs, whole_process(process->pid), NULL, &own) ||
        read_status(tree->fs, process_memory_task(parent), NULL, &parents))
        return false;
    return own.virtual_bytes == parents.virtual_bytes &&
           own.values[METRIC_RSS] == parents.values[METRIC_RSS] &&
           own.values[METRIC_HIGH_WATER] == parents.values[METRIC_HIGH_WATER];
}

/* When the first thread has ended, the process's own files no longer show its memory. */
static void read_through_live_thread(struct tree *tree, struct process *process,
                                     struct process_status *status)
{
    array_each (thread, &process->threads) {
        struct task_id task = {process->pid, thread->tid};
        if (thread->tid != process->pid && read_status(tree->fs, task, NULL, status) == 0 &&
            !isnan(status->values[METRIC_RSS])) {
            process->memory_tid = thread->tid;
            return;
        }
    }
}

static void note_release(struct tree *tree, const struct memory_estimate *memory,
                         const struct process_status *status)
{
    tree->released_bytes += memory_estimate_released(memory, status);
    tree->shared.dropped_bytes +=
        fmax(0, memory->status.shmem_rss_bytes - (status ? status->shmem_rss_bytes : 0));
}

void process_release_memory(struct tree *tree, struct process *process)
{
    note_release(tree, &process->memory, NULL);
    memory_estimate_read(&process->memory, NULL, NAN, 0);
}

/* The most anonymous memory that a fork can have had from its parent; NAN if that is unknown. */
static double most_inherited(struct tree *tree, const struct process *process)
{
    const struct process *parent = process->parent;
    /* A parent that has adopted it, or has called exec since, has its stack elsewhere. */
    if (!parent || !parent->stat.stack_start ||
        parent->stat.stack_start != process->stat.stack_start ||
        process->memory.anonymous_rss_bytes <=
            memory_estimate_anonymous_rss(&parent->memory.status))
        return NAN;
    /* It may have grown since it was read, or called exec. */
    struct process_status now;
    if (read_status(tree->fs, process_memory_task(parent), NULL, &now) ||
        !(now.values[METRIC_HIGH_WATER] >= parent->memory.status.values[METRIC_HIGH_WATER]))
        return NAN;
    double mapped_bytes = fmin(memory_estimate_mapped_rss(&parent->memory),
                               now.values[METRIC_RSS] - memory_estimate_anonymous_rss(&now));
    return now.values[METRIC_HIGH_WATER] - mapped_bytes + 2 * tree->rss_drift_bytes;
}

static void take_memory(struct tree *tree, struct process *process, struct process_status *status)
{
    struct memory_estimate *memory = &process->memory;
    process->memory_tid = 0;
    if (isnan(status->values[METRIC_RSS]) && process->stat.threads > 1)
        read_through_live_thread(tree, process, status);
    bool holds_memory = !process->borrows_memory && !isnan(status->values[METRIC_RSS]);
    if (holds_memory && process->stat.forked && process->parent)
        process->parent->memory.shares_pages = true;
    memory->drift.limit_bytes = tree->rss_drift_bytes;
    note_release(tree, memory, holds_memory ? status : NULL);
    bool is_new_fork = holds_memory && isnan(memory->anonymous_rss_bytes);
    memory_estimate_read(memory, holds_memory ? status : NULL, process->stat.minor_faults,
                         tree->fs->page_bytes);
    if (is_new_fork)
        memory_estimate_limit_inheritance(memory, most_inherited(tree, process));
}

void process_confirm_memory(struct tree *tree, struct process *process)
{
    struct process_status status;
    read_status(tree->fs, process_memory_task(process),
                process->memory_tid ? NULL : &process->status_file, &status);
    if (status.values[METRIC_RSS] > memory_estimate_rss(&process->memory) - MIB)
        return;
    take_memory(tree, process, &status);
    process->changed = process->stale = true;
}

static void take_counters(struct process *process)
{
    const struct process_stat *stat = &process->stat;
    double own[COUNTER_COUNT], inclusive[COUNTER_COUNT];
    memcpy(inclusive, process->io, sizeof inclusive);
    for (int i = 0; i < COUNTER_COUNT; i++) {
        /* Once it has reaped a child, only its threads show which I/O was its own. */
        bool all_is_own = metric_is_io(i) && !process_has_reaped(process);
        own[i] = all_is_own ? inclusive[i] : process->thread_totals[i];
    }
    own[METRIC_CPU] = process->clock_s;
    own[METRIC_USER] = stat->user_s;
    own[METRIC_SYSTEM] = stat->system_s;
    own[METRIC_MINOR_FAULTS] = stat->minor_faults;
    own[METRIC_MAJOR_FAULTS] = stat->major_faults;
    inclusive[METRIC_CPU] = process->clock_s + stat->children_user_s + stat->children_system_s;
    inclusive[METRIC_USER] = stat->user_s + stat->children_user_s;
    inclusive[METRIC_SYSTEM] = stat->system_s + stat->children_system_s;
    inclusive[METRIC_MINOR_FAULTS] = stat->minor_faults + stat->children_minor_faults;
    inclusive[METRIC_MAJOR_FAULTS] = stat->major_faults + stat->children_major_faults;
    process_totals_read(&process->totals, own, inclusive);
}

/* Under hidepid only the CPU clock is left. */
static bool read_hidden(struct tree *tree, struct process *process)
{
    if (!(read_cpu_seconds(tree->fs, process->pid) >= process->clock_s))
        return false;
    double own[COUNTER_COUNT];
    metrics_set_unknown(own, COUNTER_COUNT);
    own[METRIC_CPU] = process->clock_s;
    process_totals_read(&process->totals, own, own);
    process->hidden = true;
    process->behind = false;
    process->memory.known = false;
    program_ensure(tree, process);
    process_warn_unreadable(tree, process, "process-hidden", "memory, I/O and children");
    return true;
}

/* A pid taken from a list may be a stranger's by the time that it is first read. */
static bool belongs(const struct tree *tree, const struct process *process,
                    const struct process_stat *stat)
{
    if (process->stat.state)
        return stat->start_ticks == process->stat.start_ticks;
    return process->pid == tree->root || stat->parent == tree->adopter ||
           tree_find(tree, stat->parent);
}

/* Keeps to the rule that a parent comes first: only an ancestor can adopt. */
static void follow_reparenting(const struct tree *tree, struct process *process)
{
    if (process->parent && process->parent->pid == process->stat.parent)
        return;
    struct process *adopter = tree_find(tree, process->stat.parent), *ancestor = process->parent;
    while (ancestor && ancestor != adopter)
        ancestor = ancestor->parent;
    process->parent = ancestor;
}

bool process_read(struct tree *tree, struct process *process, double clock_s)
{
    struct task_id task = whole_process(process->pid);
    if (clock_s < process->clock_s)
        return false;
    /* Before `stat`, so that a child reaped in between is known not to be in these figures. */
    double io[SERIES_COUNT];
    metrics_set_unknown(io, SERIES_COUNT);
    int io_code = read_io(tree->fs, task, &process->io_file, io);
    struct process_stat stat;
    int code = read_stat(tree->fs, task, &process->stat_file, &stat);
    if (code == ESRCH)
        return false;
    if (!code && (stat.state == 'X' || !belongs(tree, process, &stat)))
        return false;
    /* If it has not run, the clocks of its threads say nothing about what has changed. */
    bool full = process->stale || (clock_s == process->clock_s && !process->behind);
    memcpy(process->io, io, sizeof io);
    process->clock_s = clock_s;
    process->read_at_s = tree->now_s;
    process->stale = false;
    process->changed = tree->changed = true;
    if (code)
        return read_hidden(tree, process);

    if (!process->stat.state || program_replaced(process, &stat)) {
        note_release(tree, &process->memory, NULL);
        memory_estimate_reset(&process->memory, stat.forked);
    }
    bool may_have_new_leader =
        program_replaced(process, &stat) || program_is_leaving(process, &stat);
    /* The kernel makes the first process of a PID namespace ignore it as it ends. */
    if (stat.exiting)
        stat.ignores_sigchld = process->stat.ignores_sigchld;
    process->stat = stat;
    process->hidden = false;
    follow_reparenting(tree, process);
    program_follow(tree, process);
    if (may_have_new_leader)
        threads_follow_exec(tree, process);
    /* Before `status`, so that an exec in between leaves a small process, not a large one. */
    process->borrows_memory = borrows_memory(tree, process);
    struct process_status status;
    bool has_status = read_status(tree->fs, task, &process->status_file, &status) == 0;
    bool needs_thread_io = process_has_reaped(process) && !io_code;
    threads_read(tree, process, has_status ? &status : NULL, needs_thread_io, full);
    if (has_status)
        take_memory(tree, process, &status);
    take_counters(process);
    /* A process that is on its way out refuses too, and is no cause for a warning. */
    if (io_code == EACCES && memory_estimate_rss(&process->memory) > 0 && stat.state != 'Z')
        process_warn_unreadable(tree, process, "io-unreadable", "I/O");
    return true;
}
