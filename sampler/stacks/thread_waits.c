#include "sampler/stacks/thread_waits.h"

#include <math.h>

#include "sampler/stacks/context.h"

/* Rows lengthen as a wait goes on. A reader spreads a row evenly over its span, which is exact for
 * a thread that has not run at all, so only those rows grow long. */
#define SHORTEST_ROW_S 0.5
#define ROW_SHARE_OF_AGE 0.05
#define LONGEST_ROW_S 60.0
#define SHORTEST_STILL_ROW_S 2.0
#define STILL_ROW_SHARE_OF_AGE 0.25
#define LONGEST_STILL_ROW_S 600.0
/* Once a kill would lose this much of a wait, the journal is told that the wait is under way. */
#define OPEN_AFTER_S 0.5
#define SHORTEST_QUEUE_ROW_S 0.25
#define SMALLEST_QUEUE_ROW_S 0.02
/* A gap between looks of more periods than this is no ordinary step. */
#define GAP_PERIODS 3
/* The waits of a thread that looked busy for this long were not like the one that is seen next. */
#define BUSY_PERIODS 10

static void write_row(struct stacks *stacks, const struct stack_sample *sample)
{
    stacks->wait_budget.rows++;
    naming_queue_write(&stacks->naming_queue, sample);
}

static void flush_wait(struct stacks *stacks, struct thread_waits *waits)
{
    if (waits->pending.seconds > 0 && !loop_tasks_write(stacks, &waits->tasks, &waits->pending))
        write_row(stacks, &waits->pending);
    waits->pending.seconds = 0;
    waits->pending_is_open = false;
}

static void flush_queue(struct stacks *stacks, struct thread_waits *waits)
{
    if (waits->queued_s > 0) {
        long stack = stacks_marker(stacks, "[ready, but waiting for a free core]");
        write_row(stacks, &(struct stack_sample){.start_s = waits->queue_from_s,
                                                 .end_s = waits->looked_s,
                                                 .seconds = waits->queued_s,
                                                 .process = waits->wait.process,
                                                 .stack = stack,
                                                 .file = NO_ROW,
                                                 .tid = waits->wait.tid,
                                                 .activity = ACTIVITY_RUNQUEUE});
    }
    waits->queued_s = 0;
    waits->queue_from_s = waits->looked_s;
}

void thread_waits_flush(struct stacks *stacks, struct thread_waits *waits)
{
    flush_wait(stacks, waits);
    flush_queue(stacks, waits);
    loop_tasks_flush(stacks, &waits->tasks);
}

static bool is_same_wait(const struct stack_sample *a, const struct stack_sample *b)
{
    return a->stack == b->stack && a->file == b->file && a->peer == b->peer &&
           a->activity == b->activity && a->flags == b->flags;
}

/* Whether the thread has not run since its pending row began. */
static bool is_still(const struct thread_waits *waits)
{
    return waits->moved_s <= waits->pending.start_s;
}

static bool is_row_full(const struct thread_waits *waits)
{
    double age_s = waits->pending.end_s - waits->same_since_s;
    double full_s =
        is_still(waits)
            ? fmin(fmax(SHORTEST_STILL_ROW_S, STILL_ROW_SHARE_OF_AGE * age_s), LONGEST_STILL_ROW_S)
            : fmin(fmax(SHORTEST_ROW_S, ROW_SHARE_OF_AGE * age_s), LONGEST_ROW_S);
    return waits->pending.end_s - waits->pending.start_s >= full_s;
}

/* Adjacent looks at the same wait make one row. */
static void credit(struct stacks *stacks, struct thread_waits *waits, double start_s, double end_s,
                   double seconds)
{
    struct stack_sample *pending = &waits->pending;
    if (pending->end_s != start_s || !is_same_wait(pending, &waits->wait) ||
        !loop_tasks_continue_row(&waits->tasks)) {
        flush_wait(stacks, waits);
        waits->same_since_s = start_s;
    }
    /* A still thread's row ends only as the next begins, so that one is always open. */
    if (is_row_full(waits))
        flush_wait(stacks, waits);
    if (pending->seconds == 0) {
        *pending = waits->wait;
        pending->start_s = fmax(0, start_s);
    }
    pending->end_s = end_s;
    pending->seconds += seconds;
    pending->wakeups += waits->uncredited_wakeups;
    if (seconds > 0)
        loop_tasks_credit(stacks, &waits->tasks,
                          &(struct stack_sample){fmax(0, start_s), end_s, seconds,
                                                 waits->uncredited_wakeups, pending->process,
                                                 .tid = pending->tid});
    waits->uncredited_wakeups = 0;
    waits->uncredited_wait_s -= seconds;
    if (!is_still(waits) && is_row_full(waits))
        flush_wait(stacks, waits);
}

static void open_if_due(struct stacks *stacks, struct thread_waits *waits)
{
    struct stack_sample row = waits->pending;
    double from_s = is_still(waits) ? waits->same_since_s : row.start_s;
    if (waits->pending_is_open || row.seconds == 0 || row.end_s - from_s < OPEN_AFTER_S)
        return;
    row.is_open = true;
    row.stack = loop_tasks_leader(&waits->tasks, row.stack);
    write_row(stacks, &row);
    waits->pending_is_open = true;
}

/* The thread waited for that long, and woke, while we were not looking. If it had long been still
 * or woke only once, the wait that was last seen has half. Otherwise nobody knows. */
static void settle_gap(struct stacks *stacks, struct thread_waits *waits, double waited_s,
                       uint64_t wakeups)
{
    bool had_been_still = waits->looked_s - waits->moved_s > waited_s;
    if (wakeups == 1 || had_been_still) {
        waited_s = is_blocked(waits) ? waited_s / 2 : 0;
    } else {
        waited_s = fmax(0, waited_s - stacks->period_s);
        waits->wait.stack = stacks_marker(stacks, "[waits while runprof was held up]");
        waits->wait.activity = ACTIVITY_OTHER;
        waits->wait.file = NO_ROW;
        waits->wait.flags &= STACK_FLAG_PARKED | STACK_FLAG_SECONDARY;
        waits->has_waited = waits->tasks.applies = false;
    }
    credit(stacks, waits, waits->looked_s, waits->looked_s + waited_s, waited_s);
    waits->looked_s += waited_s;
}

/* What the thread is owed may be from before its last look, which found it running. */
static void credit_owed(struct stacks *stacks, struct thread_waits *waits, double end_s,
                        double seconds)
{
    double start_s = waits->looked_s;
    bool continues = waits->pending.end_s == start_s;
    if (!continues)
        start_s = fmin(start_s, end_s - seconds);
    credit(stacks, waits, start_s, end_s, seconds);
    waits->owed_s = 0;
}

void thread_waits_settle_last(struct stacks *stacks, struct thread_waits *waits, double alive_s,
                              double now_s)
{
    if (wait_budget_planned_gap(&stacks->wait_budget, waits->looked_s)) {
        /* Its counts went with it, so it is taken to have carried on as before. */
        double end_s = fmax(waits->looked_s, (fmax(alive_s, waits->looked_s) + now_s) / 2);
        double seconds = waits->owed_s + waits->waiting_share * (end_s - waits->looked_s);
        if (waits->has_waited && seconds > 0)
            credit_owed(stacks, waits, end_s, seconds);
        waits->has_waited = false;
    } else if (is_blocked(waits) && now_s - waits->looked_s > GAP_PERIODS * stacks->period_s) {
        settle_gap(stacks, waits, now_s - waits->looked_s, 1);
    }
}

/* Sleeps that fell between two looks were brief. They are taken to be like the wait that the second
 * look saw only if that was over by the next. */
static void settle_unseen_wakeups(struct thread_waits *waits, bool has_run)
{
    if (has_run && waits->pending.seconds > 0)
        waits->pending.wakeups += waits->unseen_wakeups;
    else if (has_run)
        waits->uncredited_wakeups += waits->unseen_wakeups;
    waits->unseen_wakeups = 0;
}

bool thread_waits_count(struct stacks *stacks, struct thread_waits *waits,
                        const struct schedstat *schedstat, double now_s)
{
    double unseen_s = now_s - waits->looked_s;
    bool planned = wait_budget_planned_gap(&stacks->wait_budget, waits->looked_s);
    waits->uncredited_wait_s += unseen_s;
    waits->is_sparse = false;
    if (!schedstat) {
        if (!planned)
            thread_waits_settle_last(stacks, waits, waits->looked_s, now_s);
        return true;
    }
    struct schedstat before = waits->schedstat;
    waits->schedstat = *schedstat;
    /* A kernel that keeps no such counts shows zeros. */
    if (isnan(before.run_s) || schedstat->times_run == 0)
        return true;
    double run_s = schedstat->run_s - before.run_s;
    double queued_s = schedstat->runqueue_wait_s - before.runqueue_wait_s;
    double waited_s = unseen_s - run_s - queued_s;
    uint64_t wakeups = schedstat->times_run - before.times_run;
    bool has_run = run_s > 0 || wakeups > 0;
    settle_unseen_wakeups(waits, has_run);
    waits->uncredited_wait_s -= run_s + queued_s;
    waits->uncredited_run_s += run_s;
    waits->queued_s += queued_s;
    if (has_run)
        waits->recent_run_s = waits->recent_run_s * exp(waits->moved_s - now_s) + run_s;
    if (planned) {
        /* Time in the run queue is counted only when it ends, so this may be negative. */
        waits->owed_s += waited_s;
        waits->waiting_share = fmin(fmax(0, waited_s / unseen_s), 1);
        waits->is_sparse = true;
    } else if (wakeups > 0 && unseen_s > GAP_PERIODS * stacks->period_s) {
        settle_gap(stacks, waits, fmax(0, waited_s), wakeups);
    }
    return has_run;
}

void thread_waits_count_wakeups(struct stacks *stacks, struct thread_waits *waits, pid_t pid)
{
    double runs = (double)waits->schedstat.times_run, sleeps = waits->counted_sleeps + 1;
    if (runs > 0 && runs == waits->counted_runs)
        return;
    /* One run ended in one sleep. Of several, some may have ended in preemption. */
    if (runs != waits->counted_runs + 1) {
        struct process_status status;
        if (read_status(stacks->tree->fs, (struct task_id){pid, waits->wait.tid}, NULL, &status))
            return;
        sleeps = known_or(status.values[METRIC_VOLUNTARY_SWITCHES], sleeps);
    }
    bool was_busy = waits->looked_s - waits->blocked_s > BUSY_PERIODS * stacks->period_s;
    double wakeups = fmax(0, sleeps - waits->counted_sleeps);
    waits->uncredited_wakeups += fmin(wakeups, 1);
    waits->unseen_wakeups = was_busy || !waits->blocked_s ? 0 : fmax(0, wakeups - 1);
    waits->counted_sleeps = sleeps;
    waits->counted_runs = runs;
}

/* What a look that finds the thread blocked stands for. */
static double weight_s(const struct stacks *stacks, const struct thread_waits *waits)
{
    if (waits->is_sparse)
        return waits->owed_s;
    /* The margin lets chance even out, which a strict cap would only ever cut down. */
    double cap_s = waits->uncredited_wait_s + 4 / stacks->hz;
    return fmin(waits->looking_s - waits->looked_s + waits->owed_s, cap_s);
}

double thread_waits_settle(struct stacks *stacks, struct thread_waits *waits)
{
    double now_s = waits->looking_s;
    double seconds = is_blocked(waits) ? fmax(0, weight_s(stacks, waits)) : 0;
    if (seconds > 0)
        credit_owed(stacks, waits, now_s, seconds);
    else
        flush_wait(stacks, waits);
    if (is_blocked(waits))
        waits->blocked_s = now_s;
    waits->looked_s = now_s;
    waits->looking_s = 0;
    if (waits->queued_s >= SMALLEST_QUEUE_ROW_S &&
        now_s - waits->queue_from_s > SHORTEST_QUEUE_ROW_S)
        flush_queue(stacks, waits);
    open_if_due(stacks, waits);
    return seconds;
}
