/* Samples what threads wait for.
 *
 * Each look at a thread stands for the time since the last one, and the kernel's own count of its
 * time off the CPU caps the sum. A thread that has not run keeps its stack, which costs no read. */
#include <math.h>

#include "proc/base/clock.h"
#include "sampler/stacks/state.h"

/* With more threads than this, those that have long been still are looked at less often. */
enum { EAGER_THREADS = 32, STILLNESS_PER_LOOK = 32 };
#define LONGEST_UNSEEN_S 0.25
#define LIVELY_S 0.5
#define SMALLEST_QUEUE_ROW_S 0.02

static struct waiter *waiter_of(struct thread *thread, double now_s)
{
    if (!thread->waiter) {
        thread->waiter = allocate(1, sizeof *thread->waiter);
        *thread->waiter = (struct waiter){.looked.python.tid = thread->tid,
                                          .moved_s = now_s,
                                          .queue_from_s = now_s,
                                          .unexplained_s = NAN,
                                          .schedstat.run_s = NAN};
    }
    return thread->waiter;
}

static void flush_wait(struct stacks *stacks, struct waiter *waiter)
{
    if (waiter->pending.seconds > 0)
        backlog_write(stacks, &waiter->pending);
    waiter->pending.seconds = 0;
}

static void flush_queue(struct stacks *stacks, struct waiter *waiter)
{
    if (waiter->queued_s > 0)
        backlog_write(stacks,
                      &(struct shot){waiter->queue_from_s, waiter->looked_s, waiter->queued_s,
                                     waiter->wait.process,
                                     stacks_marker(stacks, "[ready, but waiting for a free core]"),
                                     NO_ROW, waiter->wait.tid, ACTIVITY_RUNQUEUE});
    waiter->queued_s = 0;
    waiter->queue_from_s = waiter->looked_s;
}

/* Adjacent looks at the same wait make one row. Rows lengthen as a wait goes on. */
static void credit(struct stacks *stacks, struct waiter *waiter, double start_s, double end_s,
                   double seconds)
{
    struct shot *pending = &waiter->pending;
    const struct shot *wait = &waiter->wait;
    if (pending->end_s != start_s || pending->stack != wait->stack || pending->file != wait->file ||
        pending->activity != wait->activity || pending->flags != wait->flags) {
        flush_wait(stacks, waiter);
        waiter->same_since_s = start_s;
    }
    if (!pending->seconds) {
        *pending = *wait;
        pending->start_s = fmax(0, start_s);
    }
    pending->end_s = end_s;
    pending->seconds += seconds;
    waiter->uncredited_wait_s -= seconds;
    if (end_s - pending->start_s >= fmin(fmax(0.5, (end_s - waiter->same_since_s) / 20), 60))
        flush_wait(stacks, waiter);
}

static void take_wait(struct stacks *stacks, struct waiter *waiter, const struct look *look)
{
    struct shot *wait = &waiter->wait;
    bool refused = waiter->result == LOOK_REFUSED;
    wait->activity = refused ? ACTIVITY_OTHER : look->activity;
    wait->file = refused || !*look->path
                     ? NO_ROW
                     : shots_file(&stacks->shots, stacks->tree->secrets, look->path);
    wait->stack = waiter->result == LOOK_BLOCKED
                      ? backlog_stack(stacks, look->stack)
                      : stacks_marker(stacks, refused ? "[waits that may not be read]"
                                                      : "[waits too brief to read]");
    wait->flags = waiter->result == LOOK_BLOCKED ? look->stack.flags & SHOT_RECOVERED : 0;
}

/* With no agent, a running thread's Python frames can still be read, if less surely. */
static void sample_running(struct stacks *stacks, struct process *process, struct waiter *waiter,
                           double now_s)
{
    struct observed *observed = coverage_of(process);
    double seconds = fmin(now_s - waiter->looked_s, waiter->uncredited_run_s);
    struct look look;
    if (!(seconds > 0) || !stacks->interface->look_running(stacks->unwinder, observed->watched,
                                                           &waiter->looked, &look))
        return;
    stacks->stirred_s = now_s;
    waiter->uncredited_run_s -= seconds;
    observed->covered_s += seconds;
    observed->read_from_outside = true;
    backlog_write(stacks, &(struct shot){now_s, now_s, seconds, process->image.row,
                                         backlog_stack(stacks, look.stack), NO_ROW,
                                         waiter->wait.tid, ACTIVITY_CPU, look.stack.flags});
}

/* The thread waited for that long, and woke, while we were not looking. If it had long been still
 * or woke only once, the wait that was last seen has half. Otherwise nobody knows. */
static void settle_gap(struct stacks *stacks, struct waiter *waiter, double waited_s,
                       uint64_t wakeups)
{
    if (wakeups == 1 || waiter->looked_s - waiter->moved_s > waited_s) {
        waited_s *= waiter_blocked(waiter) ? 0.5 : 0;
    } else {
        waited_s = fmax(0, waited_s - stacks->period_s);
        waiter->wait.stack = stacks_marker(stacks, "[waits while runprof was held up]");
        waiter->wait.activity = ACTIVITY_OTHER;
        waiter->wait.file = NO_ROW;
        waiter->wait.flags = waiter->wait.flags & (SHOT_PARKED | SHOT_SECONDARY);
    }
    credit(stacks, waiter, waiter->looked_s, waiter->looked_s + waited_s, waited_s);
    waiter->looked_s += waited_s;
}

/* A thread that was waiting ended at some time since the last look. Half is the best guess. */
static void settle_last_wait(struct stacks *stacks, struct waiter *waiter, double now_s)
{
    if (waiter_blocked(waiter) && now_s - waiter->looked_s > 3 * stacks->period_s)
        settle_gap(stacks, waiter, now_s - waiter->looked_s, 1);
}

void waits_end_thread(struct stacks *stacks, struct thread *thread)
{
    struct waiter *waiter = thread->waiter;
    if (!waiter)
        return;
    settle_last_wait(stacks, waiter, stacks->tree->now_s);
    flush_wait(stacks, waiter);
    flush_queue(stacks, waiter);
    procfs_release(stacks->tree->fs, &waiter->looked.call_file);
    procfs_release(stacks->tree->fs, &waiter->looked.schedstat_file);
    free(waiter);
    thread->waiter = NULL;
}

/* Returns whether the thread has run since the last look. */
static bool account(struct stacks *stacks, const struct process *process, struct waiter *waiter,
                    double now_s)
{
    struct schedstat now, before = waiter->schedstat;
    if (read_schedstat(stacks->tree->fs, (struct task_id){process->pid, waiter->wait.tid},
                       &waiter->looked.schedstat_file, &now) != 0) {
        settle_last_wait(stacks, waiter, now_s);
        return true;
    }
    waiter->schedstat = now;
    if (isnan(before.run_s))
        return true;
    double run_s = now.run_s - before.run_s,
           queued_s = now.runqueue_wait_s - before.runqueue_wait_s;
    waiter->uncredited_wait_s -= run_s + queued_s;
    waiter->uncredited_run_s += run_s;
    waiter->queued_s += queued_s;
    waiter->recent_run_s = waiter->recent_run_s * exp(waiter->moved_s - now_s) + run_s;
    /* A kernel that keeps no such counts shows zeros. */
    bool moved = run_s > 0 || now.times_run != before.times_run || !now.times_run;
    double unseen_s = now_s - waiter->looked_s;
    if (unseen_s > 3 * stacks->period_s && now.times_run != before.times_run)
        settle_gap(stacks, waiter, fmax(0, unseen_s - run_s - queued_s),
                   now.times_run - before.times_run);
    return moved;
}

static void look_at(struct stacks *stacks, struct process *process, struct thread *thread,
                    bool may_have_run)
{
    /* An earlier look may have taken a while, opening libraries. */
    double now_s = clock_now() - stacks->tree->launch_s;
    struct waiter *waiter = thread->waiter;
    struct observed *observed = coverage_of(process);
    if (!waiter->wait.tid)
        waiter->looked_s = now_s - 1 / stacks->hz;
    waiter->wait.process = process->image.row;
    waiter->wait.tid = thread->tid;
    waiter->uncredited_wait_s += now_s - waiter->looked_s;
    if (may_have_run && (account(stacks, process, waiter, now_s) || waiter->result == LOOK_BRIEF)) {
        struct look look;
        if (!observed->watched)
            observed->watched = stacks->interface->look_start(stacks->unwinder, process->pid);
        bool was_running = waiter->result == LOOK_RUNNING;
        waiter->moved_s = now_s;
        waiter->result = stacks->interface->look_blocked(
            stacks->unwinder, observed->watched, &waiter->looked, &waiter->schedstat, &look);
        if (!was_running || waiter->result != LOOK_RUNNING)
            stacks->stirred_s = now_s;
        if (waiter_blocked(waiter))
            take_wait(stacks, waiter, &look);
    }
    if (waiter->result == LOOK_RUNNING && (!observed->has_agent || observed->reason))
        sample_running(stacks, process, waiter, now_s);
    waiter->due_s = now_s;
}

static double unexplained_s(struct stacks *stacks, const struct process *process)
{
    double seconds = procfs_cpu_seconds(stacks->tree->fs, process->pid);
    array_each (thread, &process->threads)
        seconds -= known_or(thread->waiter->schedstat.run_s, 0);
    return seconds;
}

/* Periods are powers of two, so that still threads come due together and share one reading. */
static bool is_due(const struct waiter *waiter, double now_s)
{
    double period_s = LONGEST_UNSEEN_S;
    while (period_s > 0.001 && period_s > (now_s - waiter->moved_s) / STILLNESS_PER_LOOK)
        period_s /= 2;
    return (long)(now_s / period_s) != (long)(waiter->looked_s / period_s);
}

/* If the lively threads account for all that the process's clock has moved, no other has run. */
static void look_at_process(struct stacks *stacks, struct process *process, bool eager,
                            double now_s)
{
    array_each (thread, &process->threads) {
        const struct waiter *waiter = waiter_of(thread, now_s);
        if ((waiter->result != LOOK_BLOCKED || now_s - waiter->moved_s < LIVELY_S) &&
            (eager || !waiter_blocked(waiter) || is_due(waiter, now_s)))
            look_at(stacks, process, thread, true);
    }
    double rest_s = NAN;
    array_each (thread, &process->threads) {
        struct waiter *waiter = thread->waiter;
        if (waiter->due_s || !(eager || is_due(waiter, now_s)))
            continue;
        if (isnan(rest_s))
            rest_s = unexplained_s(stacks, process);
        look_at(stacks, process, thread, !same_cpu_time(rest_s, waiter->unexplained_s));
        waiter->unexplained_s = rest_s;
    }
}

/* Returns the time that the thread's wait was credited with. */
static double settle(struct stacks *stacks, const struct process *process, struct waiter *waiter,
                     const struct holdup *holdup, double now_s)
{
    /* The margin lets chance even out, which a strict cap would only ever cut down. */
    double seconds = fmin(now_s - waiter->looked_s, waiter->uncredited_wait_s + 4 / stacks->hz);
    seconds = waiter_blocked(waiter) ? fmax(0, seconds) : 0;
    /* Even with nothing to credit now, since a gap that follows may go to this wait. */
    if (waiter_blocked(waiter))
        waiter->wait.flags =
            (waiter->wait.flags & SHOT_RECOVERED) | holdup_flags(holdup, process, waiter, now_s);
    if (seconds > 0)
        credit(stacks, waiter, waiter->looked_s, now_s, seconds);
    else
        flush_wait(stacks, waiter);
    waiter->looked_s = now_s;
    waiter->due_s = 0;
    if (waiter->queued_s >= SMALLEST_QUEUE_ROW_S && now_s - waiter->queue_from_s > 0.25)
        flush_queue(stacks, waiter);
    return seconds;
}

void waits_step(struct stacks *stacks, double now_s)
{
    const struct tree *tree = stacks->tree;
    size_t threads = 0;
    array_each (process, &tree->processes)
        threads += (*process)->threads.count;
    array_each (process, &tree->processes)
        if ((*process)->image.row != NO_ROW)
            look_at_process(stacks, *process, threads <= EAGER_THREADS, now_s);

    struct holdup holdup = holdup_find(tree);
    double file_s = 0, step_s = now_s - stacks->stepped_s;
    array_each (process, &tree->processes) {
        array_each (thread, &(*process)->threads) {
            struct waiter *waiter = thread->waiter;
            if (!waiter)
                continue;
            double seconds =
                waiter->due_s ? settle(stacks, *process, waiter, &holdup, waiter->due_s) : step_s;
            if (waiter_on_file(waiter))
                file_s = fmax(file_s, fmin(seconds, step_s));
        }
    }
    stacks->io_wait_s += holdup.running ? 0 : file_s;
    stacks->unreadable_s += holdup.running || file_s > 0 || !holdup.any_refused ? 0 : step_s;
    stacks->stepped_s = now_s;
}
