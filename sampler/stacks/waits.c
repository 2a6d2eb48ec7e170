/* Samples what threads wait for.
 *
 * Each look at a thread stands for the time since the last one, and the kernel's own count of its
 * time off the CPU caps the sum. A thread that has not run keeps its stack, which costs no read. */
#include "sampler/stacks/waits.h"

#include <math.h>

#include "proc/base/clock.h"
#include "sampler/stacks/coverage.h"
#include "sampler/stacks/critical_wait.h"

/* With more threads than this, those that have long been still are looked at less often. */
enum { EAGER_THREADS = 32, STILLNESS_PER_LOOK = 32 };
#define LONGEST_UNSEEN_S 0.25
#define LIVELY_S 0.5
#define SMALLEST_QUEUE_ROW_S 0.02

static struct thread_waits *waits_of(struct thread *thread, double now_s)
{
    if (!thread->waits) {
        thread->waits = allocate(1, sizeof *thread->waits);
        *thread->waits = (struct thread_waits){.watched.python.tid = thread->tid,
                                               .moved_s = now_s,
                                               .queue_from_s = now_s,
                                               .unexplained_s = NAN,
                                               .schedstat.run_s = NAN};
    }
    return thread->waits;
}

static void flush_wait(struct stacks *stacks, struct thread_waits *waits)
{
    if (waits->pending.seconds > 0)
        naming_queue_write(&stacks->naming_queue, &waits->pending);
    waits->pending.seconds = 0;
}

static void flush_queue(struct stacks *stacks, struct thread_waits *waits)
{
    if (waits->queued_s > 0)
        naming_queue_write(
            &stacks->naming_queue,
            &(struct stack_sample){waits->queue_from_s, waits->looked_s, waits->queued_s,
                                   waits->wait.process,
                                   stacks_marker(stacks, "[ready, but waiting for a free core]"),
                                   NO_ROW, waits->wait.tid, ACTIVITY_RUNQUEUE});
    waits->queued_s = 0;
    waits->queue_from_s = waits->looked_s;
}

/* Adjacent looks at the same wait make one row. Rows lengthen as a wait goes on. */
static void credit(struct stacks *stacks, struct thread_waits *waits, double start_s, double end_s,
                   double seconds)
{
    struct stack_sample *pending = &waits->pending;
    const struct stack_sample *wait = &waits->wait;
    if (pending->end_s != start_s || pending->stack != wait->stack || pending->file != wait->file ||
        pending->activity != wait->activity || pending->flags != wait->flags) {
        flush_wait(stacks, waits);
        waits->same_since_s = start_s;
    }
    if (!pending->seconds) {
        *pending = *wait;
        pending->start_s = fmax(0, start_s);
    }
    pending->end_s = end_s;
    pending->seconds += seconds;
    waits->uncredited_wait_s -= seconds;
    if (end_s - pending->start_s >= fmin(fmax(0.5, (end_s - waits->same_since_s) / 20), 60))
        flush_wait(stacks, waits);
}

static void take_wait(struct stacks *stacks, struct thread_waits *waits,
                      const struct thread_snapshot *snapshot)
{
    struct stack_sample *wait = &waits->wait;
    bool refused = waits->result == SNAPSHOT_REFUSED;
    wait->activity = refused ? ACTIVITY_OTHER : snapshot->activity;
    wait->file = refused || !*snapshot->path
                     ? NO_ROW
                     : stack_rows_file(&stacks->rows, stacks->tree->secrets, snapshot->path);
    wait->stack = waits->result == SNAPSHOT_BLOCKED
                      ? naming_queue_stack(&stacks->naming_queue, snapshot->stack)
                      : stacks_marker(stacks, refused ? "[waits that may not be read]"
                                                      : "[waits too brief to read]");
    wait->flags =
        waits->result == SNAPSHOT_BLOCKED ? snapshot->stack.flags & STACK_FLAG_RECOVERED : 0;
}

/* With no agent, a running thread's Python frames can still be read, if less surely. */
static void sample_running(struct stacks *stacks, struct process *process,
                           struct thread_waits *waits, double now_s)
{
    struct stack_coverage *coverage = coverage_of(process);
    double seconds = fmin(now_s - waits->looked_s, waits->uncredited_run_s);
    struct thread_snapshot snapshot;
    if (!(seconds > 0) || !stacks->interface->snapshot_running(stacks->unwinder, coverage->watched,
                                                               &waits->watched, &snapshot))
        return;
    stacks->stirred_s = now_s;
    waits->uncredited_run_s -= seconds;
    coverage->covered_s += seconds;
    coverage->read_from_outside = true;
    naming_queue_write(
        &stacks->naming_queue,
        &(struct stack_sample){now_s, now_s, seconds, process->program.row,
                               naming_queue_stack(&stacks->naming_queue, snapshot.stack), NO_ROW,
                               waits->wait.tid, ACTIVITY_CPU, snapshot.stack.flags});
}

/* The thread waited for that long, and woke, while we were not looking. If it had long been still
 * or woke only once, the wait that was last seen has half. Otherwise nobody knows. */
static void settle_gap(struct stacks *stacks, struct thread_waits *waits, double waited_s,
                       uint64_t wakeups)
{
    if (wakeups == 1 || waits->looked_s - waits->moved_s > waited_s) {
        waited_s *= is_blocked(waits) ? 0.5 : 0;
    } else {
        waited_s = fmax(0, waited_s - stacks->period_s);
        waits->wait.stack = stacks_marker(stacks, "[waits while runprof was held up]");
        waits->wait.activity = ACTIVITY_OTHER;
        waits->wait.file = NO_ROW;
        waits->wait.flags = waits->wait.flags & (STACK_FLAG_PARKED | STACK_FLAG_SECONDARY);
    }
    credit(stacks, waits, waits->looked_s, waits->looked_s + waited_s, waited_s);
    waits->looked_s += waited_s;
}

/* A thread that was waiting ended at some time since the last look. Half is the best guess. */
static void settle_last_wait(struct stacks *stacks, struct thread_waits *waits, double now_s)
{
    if (is_blocked(waits) && now_s - waits->looked_s > 3 * stacks->period_s)
        settle_gap(stacks, waits, now_s - waits->looked_s, 1);
}

void waits_end_thread(struct stacks *stacks, struct thread *thread)
{
    struct thread_waits *waits = thread->waits;
    if (!waits)
        return;
    settle_last_wait(stacks, waits, stacks->tree->now_s);
    flush_wait(stacks, waits);
    flush_queue(stacks, waits);
    procfs_release(stacks->tree->fs, &waits->watched.call_file);
    procfs_release(stacks->tree->fs, &waits->watched.schedstat_file);
    free(waits);
    thread->waits = NULL;
}

/* Returns whether the thread has run since the last look. */
static bool account(struct stacks *stacks, const struct process *process,
                    struct thread_waits *waits, double now_s)
{
    struct schedstat now, before = waits->schedstat;
    if (read_schedstat(stacks->tree->fs, (struct task_id){process->pid, waits->wait.tid},
                       &waits->watched.schedstat_file, &now) != 0) {
        settle_last_wait(stacks, waits, now_s);
        return true;
    }
    waits->schedstat = now;
    if (isnan(before.run_s))
        return true;
    double run_s = now.run_s - before.run_s,
           queued_s = now.runqueue_wait_s - before.runqueue_wait_s;
    waits->uncredited_wait_s -= run_s + queued_s;
    waits->uncredited_run_s += run_s;
    waits->queued_s += queued_s;
    waits->recent_run_s = waits->recent_run_s * exp(waits->moved_s - now_s) + run_s;
    /* A kernel that keeps no such counts shows zeros. */
    bool moved = run_s > 0 || now.times_run != before.times_run || !now.times_run;
    double unseen_s = now_s - waits->looked_s;
    if (unseen_s > 3 * stacks->period_s && now.times_run != before.times_run)
        settle_gap(stacks, waits, fmax(0, unseen_s - run_s - queued_s),
                   now.times_run - before.times_run);
    return moved;
}

static void look_at(struct stacks *stacks, struct process *process, struct thread *thread,
                    bool may_have_run)
{
    /* An earlier look may have taken a while, opening libraries. */
    double now_s = clock_now() - stacks->tree->launch_s;
    struct thread_waits *waits = thread->waits;
    struct stack_coverage *coverage = coverage_of(process);
    if (!waits->wait.tid)
        waits->looked_s = now_s - 1 / stacks->hz;
    waits->wait.process = process->program.row;
    waits->wait.tid = thread->tid;
    waits->uncredited_wait_s += now_s - waits->looked_s;
    if (may_have_run &&
        (account(stacks, process, waits, now_s) || waits->result == SNAPSHOT_BRIEF)) {
        struct thread_snapshot snapshot;
        if (!coverage->watched)
            coverage->watched = stacks->interface->snapshot_start(stacks->unwinder, process->pid);
        bool was_running = waits->result == SNAPSHOT_RUNNING;
        waits->moved_s = now_s;
        waits->result = stacks->interface->snapshot_blocked(
            stacks->unwinder, coverage->watched, &waits->watched, &waits->schedstat, &snapshot);
        if (!was_running || waits->result != SNAPSHOT_RUNNING)
            stacks->stirred_s = now_s;
        if (is_blocked(waits))
            take_wait(stacks, waits, &snapshot);
    }
    if (waits->result == SNAPSHOT_RUNNING && (!coverage->has_agent || coverage->reason))
        sample_running(stacks, process, waits, now_s);
    waits->due_s = now_s;
}

static double unexplained_s(struct stacks *stacks, const struct process *process)
{
    double seconds = procfs_cpu_seconds(stacks->tree->fs, process->pid);
    array_each (thread, &process->threads)
        seconds -= known_or(thread->waits->schedstat.run_s, 0);
    return seconds;
}

/* Periods are powers of two, so that still threads come due together and share one reading. */
static bool is_due(const struct thread_waits *waits, double now_s)
{
    double period_s = LONGEST_UNSEEN_S;
    while (period_s > 0.001 && period_s > (now_s - waits->moved_s) / STILLNESS_PER_LOOK)
        period_s /= 2;
    return (long)(now_s / period_s) != (long)(waits->looked_s / period_s);
}

/* If the lively threads account for all that the process's clock has moved, no other has run. */
static void look_at_process(struct stacks *stacks, struct process *process, bool eager,
                            double now_s)
{
    array_each (thread, &process->threads) {
        const struct thread_waits *waits = waits_of(thread, now_s);
        if ((waits->result != SNAPSHOT_BLOCKED || now_s - waits->moved_s < LIVELY_S) &&
            (eager || !is_blocked(waits) || is_due(waits, now_s)))
            look_at(stacks, process, thread, true);
    }
    double rest_s = NAN;
    array_each (thread, &process->threads) {
        struct thread_waits *waits = thread->waits;
        if (waits->due_s || !(eager || is_due(waits, now_s)))
            continue;
        if (isnan(rest_s))
            rest_s = unexplained_s(stacks, process);
        look_at(stacks, process, thread, !same_cpu_time(rest_s, waits->unexplained_s));
        waits->unexplained_s = rest_s;
    }
}

/* Returns the time that the thread's wait was credited with. */
static double settle(struct stacks *stacks, const struct process *process,
                     struct thread_waits *waits, const struct critical_wait *critical, double now_s)
{
    /* The margin lets chance even out, which a strict cap would only ever cut down. */
    double seconds = fmin(now_s - waits->looked_s, waits->uncredited_wait_s + 4 / stacks->hz);
    seconds = is_blocked(waits) ? fmax(0, seconds) : 0;
    /* Even with nothing to credit now, since a gap that follows may go to this wait. */
    if (is_blocked(waits))
        waits->wait.flags = (waits->wait.flags & STACK_FLAG_RECOVERED) |
                            critical_wait_flags(critical, process, waits, now_s);
    if (seconds > 0)
        credit(stacks, waits, waits->looked_s, now_s, seconds);
    else
        flush_wait(stacks, waits);
    waits->looked_s = now_s;
    waits->due_s = 0;
    if (waits->queued_s >= SMALLEST_QUEUE_ROW_S && now_s - waits->queue_from_s > 0.25)
        flush_queue(stacks, waits);
    return seconds;
}

void waits_step(struct stacks *stacks, double now_s)
{
    const struct tree *tree = stacks->tree;
    size_t threads = 0;
    array_each (process, &tree->processes)
        threads += (*process)->threads.count;
    array_each (process, &tree->processes)
        if ((*process)->program.row != NO_ROW)
            look_at_process(stacks, *process, threads <= EAGER_THREADS, now_s);

    struct critical_wait critical = critical_wait_find(tree);
    double file_s = 0, step_s = now_s - stacks->stepped_s;
    array_each (process, &tree->processes) {
        array_each (thread, &(*process)->threads) {
            struct thread_waits *waits = thread->waits;
            if (!waits)
                continue;
            double seconds =
                waits->due_s ? settle(stacks, *process, waits, &critical, waits->due_s) : step_s;
            if (waits_on_file(waits))
                file_s = fmax(file_s, fmin(seconds, step_s));
        }
    }
    stacks->io_wait_s += critical.running ? 0 : file_s;
    stacks->unreadable_s += critical.running || file_s > 0 || !critical.any_refused ? 0 : step_s;
    stacks->stepped_s = now_s;
}
