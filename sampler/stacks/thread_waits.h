/* One thread's account of its waits, and the rows that it comes to.
 *
 * Each look at a thread stands for the time since the last one, and the kernel's own count of its
 * time off the CPU caps the sum. Where looks are sparse on purpose, that count is the weight, so
 * the sum is exact however few they are. */
#pragma once

#include "sampler/stacks/loop_tasks.h"
#include "sampler/stacks/peers.h"
#include "sampler/stacks/stack_rows.h"

struct stacks;

struct thread_waits {
    /* What every step looks at comes first, to share a cache line. */
    enum snapshot_result result;
    bool has_waited;  /* `wait` has been seen */
    double looking_s; /* when it was looked at in this step, or 0 */
    double looked_s, moved_s;
    double turn;              /* see wait_budget.h */
    struct stack_sample wait; /* where it was last seen blocked */

    struct peer_query peer_query; /* of `wait` */
    struct watched_thread watched;
    struct schedstat schedstat;  /* at the last look */
    struct stack_sample pending; /* the row that is not written yet */
    bool pending_is_open;        /* the journal knows of it */
    double same_since_s;
    /* By the kernel's counts, less what samples stand for. */
    double uncredited_wait_s, uncredited_run_s;
    bool is_sparse;       /* this look follows a planned gap, for which the kernel has counts */
    double owed_s;        /* time off the CPU in such gaps that no wait has had yet */
    double waiting_share; /* of the last such gap */
    double recent_run_s;  /* in about the last second */
    double queued_s, queue_from_s;
    /* The kernel's counts when it was last found in a new wait, and when it was last in any. */
    double counted_sleeps, counted_runs, blocked_s;
    double uncredited_wakeups, unseen_wakeups;
    double named_s; /* when its Python name was last read */
    struct loop_tasks tasks;
};

static inline bool is_blocked(const struct thread_waits *waits)
{
    return waits->result != SNAPSHOT_GONE && waits->result != SNAPSHOT_RUNNING;
}

static inline bool waits_on_file(const struct thread_waits *waits)
{
    return is_blocked(waits) &&
           (waits->wait.activity == ACTIVITY_FILE || waits->wait.activity == ACTIVITY_FAULT);
}

/* Takes the kernel's counts at a look, or NULL if there are none. Returns whether the thread may
 * have run since the last. */
bool thread_waits_count(struct stacks *stacks, struct thread_waits *waits,
                        const struct schedstat *schedstat, double now_s);
/* Gives the wait that a snapshot has just found the times that the thread went to sleep. */
void thread_waits_count_wakeups(struct stacks *stacks, struct thread_waits *waits, pid_t pid);
/* Ends a look, once `result` and `wait` say what it saw. Returns the time that the wait gets. */
double thread_waits_settle(struct stacks *stacks, struct thread_waits *waits);
/* Accounts for the time until the thread ended, which was after `alive_s` and before `now_s`. */
void thread_waits_settle_last(struct stacks *stacks, struct thread_waits *waits, double alive_s,
                              double now_s);
/* Writes what is pending. */
void thread_waits_flush(struct stacks *stacks, struct thread_waits *waits);
