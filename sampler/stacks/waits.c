#include "sampler/stacks/waits.h"

#include <math.h>

#include "proc/base/clock.h"
#include "sampler/processes/thread_clock.h"
#include "sampler/stacks/coverage.h"
#include "sampler/stacks/critical_wait.h"
#include "sampler/stacks/thread_names.h"

/* With more threads than this, those that have long been still are looked at less often. */
enum { EAGER_THREADS = 32, STILLNESS_PER_LOOK = 32 };
#define SHORTEST_UNSEEN_S 0.001
#define LONGEST_UNSEEN_S 0.25
#define LIVELY_S 0.5

static struct thread_waits *waits_of(struct thread *thread, double now_s)
{
    if (!thread->waits) {
        thread->waits = allocate(1, sizeof *thread->waits);
        *thread->waits = (struct thread_waits){.watched.python.tid = thread->tid,
                                               .moved_s = now_s,
                                               .queue_from_s = now_s,
                                               .waiting_share = 1,
                                               .schedstat.run_s = NAN};
    }
    return thread->waits;
}

static void take_wait(struct stacks *stacks, struct thread_waits *waits,
                      const struct thread_snapshot *snapshot)
{
    struct stack_sample *wait = &waits->wait;
    waits->has_waited = true;
    wait->activity = ACTIVITY_OTHER;
    wait->file = wait->peer = NO_ROW;
    wait->flags = 0;
    if (waits->result == SNAPSHOT_REFUSED) {
        wait->stack = stacks_marker(stacks, "[waits that may not be read]");
        return;
    }
    wait->activity = snapshot->activity;
    waits->peer_query = (struct peer_query){snapshot->call};
    if (*snapshot->path)
        wait->file = stack_rows_file(&stacks->rows, stacks->tree->secrets, snapshot->path);
    if (waits->result == SNAPSHOT_BRIEF) {
        wait->stack = stacks_marker(stacks, "[waits too brief to read]");
        return;
    }
    wait->stack = naming_queue_stack(&stacks->naming_queue, snapshot->stack);
    wait->flags = snapshot->stack.flags & STACK_FLAG_RECOVERED;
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
    stacks->wait_budget.rows++;
    naming_queue_write(&stacks->naming_queue,
                       &(struct stack_sample){
                           .start_s = now_s,
                           .end_s = now_s,
                           .seconds = seconds,
                           .process = process->program.row,
                           .stack = naming_queue_stack(&stacks->naming_queue, snapshot.stack),
                           .file = NO_ROW,
                           .tid = waits->wait.tid,
                           .activity = ACTIVITY_CPU,
                           .flags = snapshot.stack.flags,
                       });
}

void waits_end_thread(struct stacks *stacks, struct thread *thread)
{
    struct thread_waits *waits = thread->waits;
    if (!waits)
        return;
    thread_waits_settle_last(stacks, waits, stacks->tree->scanned_s, stacks->tree->now_s);
    thread_waits_flush(stacks, waits);
    procfs_release(stacks->tree->fs, &waits->watched.call_file);
    loop_tasks_deinit(&waits->tasks);
    map_deinit(&waits->watched.task_states);
    free(waits);
    thread->waits = NULL;
}

static void take_snapshot(struct stacks *stacks, struct process *process, struct thread *thread,
                          double now_s)
{
    struct thread_waits *waits = thread->waits;
    struct stack_coverage *coverage = coverage_of(process);
    if (!coverage->watched)
        coverage->watched = stacks->interface->snapshot_start(stacks->unwinder, process->pid);
    bool was_running = waits->result == SNAPSHOT_RUNNING;
    struct thread_snapshot snapshot;
    waits->moved_s = now_s;
    waits->watched.schedstat_file = thread_clock_file(thread);
    waits->result = stacks->interface->snapshot_blocked(
        stacks->unwinder, coverage->watched, &waits->watched, &waits->schedstat, &snapshot);
    if (!thread->keeps_files)
        procfs_release(stacks->tree->fs, &waits->watched.call_file);
    if (!was_running || waits->result != SNAPSHOT_RUNNING)
        stacks->stirred_s = now_s;
    waits->tasks.is_stale = false;
    if (is_blocked(waits)) {
        take_wait(stacks, waits, &snapshot);
        loop_tasks_take(stacks, &waits->tasks, coverage->watched, &waits->watched,
                        &waits->schedstat, waits->result == SNAPSHOT_BLOCKED ? &snapshot : NULL,
                        &waits->wait);
        thread_waits_count_wakeups(stacks, waits, process->pid);
    } else if (waits->result == SNAPSHOT_GONE) {
        thread_waits_settle_last(stacks, waits, stacks->tree->scanned_s, now_s);
    }
}

/* A process's first thread speaks for it, so it is looked at more often when looks are sparse. */
static bool is_first(const struct process *process, const struct thread *thread)
{
    return thread->tid == process->pid;
}

/* `remainder_s` is as for `thread_clock_update`. */
static void look_at(struct stacks *stacks, struct process *process, struct thread *thread,
                    double remainder_s)
{
    /* An earlier look may have taken a while, opening libraries. */
    double now_s = clock_now() - stacks->tree->launch_s;
    struct thread_waits *waits = thread->waits;
    bool is_new = !waits->wait.tid;
    if (is_new)
        waits->looked_s = now_s - 1 / stacks->hz;
    waits->wait.process = process->program.row;
    waits->wait.tid = thread->tid;
    waits->turn =
        wait_budget_next_turn(&stacks->wait_budget, waits->turn, is_first(process, thread));
    int code = thread_clock_update(stacks->tree, process, thread, remainder_s);
    bool has_run = thread_waits_count(stacks, waits, code ? NULL : &thread->clock.schedstat, now_s);
    bool is_retry_due = waits->watched.retry_s && clock_now() > waits->watched.retry_s;
    if (has_run || waits->result == SNAPSHOT_BRIEF || is_retry_due ||
        loop_tasks_want_reading(stacks, &waits->tasks))
        take_snapshot(stacks, process, thread, now_s);
    const struct stack_coverage *coverage = coverage_of(process);
    if (waits->result == SNAPSHOT_RUNNING && (!coverage->has_agent || coverage->reason))
        sample_running(stacks, process, waits, now_s);
    thread_names_refresh(stacks, process, thread, now_s);
    waits->looking_s = now_s;
}

/* Periods are powers of two, so that still threads come due together and share one reading. */
static bool has_been_left_long_enough(const struct thread_waits *waits, double now_s)
{
    double wanted_s = fmax(SHORTEST_UNSEEN_S, (now_s - waits->moved_s) / STILLNESS_PER_LOOK);
    double period_s = LONGEST_UNSEEN_S;
    while (period_s > wanted_s)
        period_s /= 2;
    return (long)(now_s / period_s) != (long)(waits->looked_s / period_s);
}

static bool is_due(const struct stacks *stacks, const struct process *process,
                   const struct thread *thread, bool eager, double now_s)
{
    const struct thread_waits *waits = thread->waits;
    if (!wait_budget_has_turn(&stacks->wait_budget, waits->turn, is_first(process, thread)))
        return false;
    return eager || !is_blocked(waits) || has_been_left_long_enough(waits, now_s);
}

static bool is_lively(const struct thread_waits *waits, double now_s)
{
    bool had_run_at_last_look = waits->moved_s >= waits->looked_s;
    return waits->result != SNAPSHOT_BLOCKED || had_run_at_last_look ||
           now_s - waits->moved_s < LIVELY_S;
}

/* If the lively threads account for all that the process's clock has moved, no other has run. */
static void look_at_process(struct stacks *stacks, struct process *process, bool eager,
                            double now_s)
{
    bool any_still_is_due = false;
    array_each (thread, &process->threads) {
        const struct thread_waits *waits = waits_of(thread, now_s);
        if (!is_due(stacks, process, thread, eager, now_s))
            continue;
        if (is_lively(waits, now_s))
            look_at(stacks, process, thread, NAN);
        else
            any_still_is_due = true;
    }
    if (!any_still_is_due)
        return;
    double remainder_s =
        thread_clock_remainder(process, read_cpu_seconds(stacks->tree->fs, process->pid));
    array_each (thread, &process->threads)
        if (!thread->waits->looking_s && is_due(stacks, process, thread, eager, now_s))
            look_at(stacks, process, thread, remainder_s);
}

/* Only a wait that holds the job up is worth the search. */
static void seek_peer(struct stacks *stacks, const struct process *process,
                      struct thread_waits *waits)
{
    struct stack_sample *wait = &waits->wait;
    if (!is_blocked(waits) || wait->activity != ACTIVITY_PIPE ||
        (wait->flags & (STACK_FLAG_PARKED | STACK_FLAG_SECONDARY)))
        return;
    bool is_alone = process->threads.count == 1 && !process->coverage->has_children;
    peers_find(&stacks->peers, stacks->tree, process->pid, is_alone, &waits->peer_query, wait);
}

/* Returns the time that the thread's wait was credited with. */
static double settle(struct stacks *stacks, const struct process *process,
                     struct thread_waits *waits, const struct critical_wait *critical)
{
    /* Even with nothing to credit now, since a gap that follows may go to this wait. */
    if (is_blocked(waits))
        waits->wait.flags = (waits->wait.flags & STACK_FLAG_RECOVERED) |
                            critical_wait_flags(critical, process, waits, waits->looking_s);
    seek_peer(stacks, process, waits);
    return thread_waits_settle(stacks, waits);
}

/* Ends this step's looks, and counts the step if the job did nothing in it but wait for files. */
static void settle_all(struct stacks *stacks, double step_s)
{
    struct critical_wait critical = critical_wait_find(stacks->tree);
    double file_s = 0;
    array_each (process, &stacks->tree->processes) {
        array_each (thread, &(*process)->threads) {
            struct thread_waits *waits = thread->waits;
            if (!waits)
                continue;
            double seconds = waits->looking_s ? settle(stacks, *process, waits, &critical) : step_s;
            if (waits_on_file(waits))
                file_s = fmax(file_s, fmin(seconds, step_s));
        }
    }
    if (critical.running)
        return;
    stacks->io_wait_s += file_s;
    if (file_s == 0 && critical.any_refused)
        stacks->unreadable_s += step_s;
}

static void warn_of_sparse_looks(struct stacks *stacks, size_t threads, double round_s)
{
    recorder_warn(stacks->tree->recorder, "waits-sparse",
                  "to stay cheap, runprof looked less often at what each of %zu threads waits for: "
                  "every %s at first. CPU time and each thread's total waiting time are as exact "
                  "as ever; how that time divides among stacks and moments, and io_wait_s, rest on "
                  "fewer samples",
                  threads, human_seconds(round_s).text);
}

void waits_step(struct stacks *stacks, double now_s)
{
    const struct tree *tree = stacks->tree;
    struct wait_budget *budget = &stacks->wait_budget;
    double step_s = now_s - stacks->stepped_s;
    if (!wait_budget_wants_step(budget, step_s))
        return;
    wait_budget_begin_step(budget, now_s, step_s, stacks->period_s);
    struct wait_step_cost cost = {0};
    array_each (process, &tree->processes)
        cost.threads += (*process)->threads.count;
    bool timed = wait_budget_limits_cpu(cost.threads);
    double start_cpu_s = timed ? clock_seconds(CLOCK_THREAD_CPUTIME_ID) : 0;

    array_each (process, &tree->processes)
        if ((*process)->program.row != NO_ROW)
            look_at_process(stacks, *process, cost.threads <= EAGER_THREADS, now_s);
    settle_all(stacks, step_s);
    stacks->stepped_s = now_s;

    if (timed)
        cost.cpu_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_cpu_s;
    bool has_warned = wait_budget_is_worth_warning(budget);
    double round_s = budget->round_s;
    wait_budget_end_step(budget, clock_now() - tree->launch_s, stacks->hz, cost);
    if (!has_warned && wait_budget_is_worth_warning(budget))
        warn_of_sparse_looks(stacks, cost.threads, fmax(round_s, budget->round_s));
}
