/* What the files of this folder share. */
#pragma once

#include "sampler/stacks/shots.h"
#include "sampler/stacks/stacks.h"

struct ticket {
    struct named_stack stack; /* its frames are owned, until it has a row */
    long row;
};

struct backlog {
    ARRAY(struct ticket) tickets;
    struct map by_frames; /* to a ticket's index, plus one */
    ARRAY(struct shot) held;
    size_t redeemed, written; /* how many of the tickets, and of the held samples */
};

struct stacks {
    struct tree *tree;
    double hz;
    const struct unwinder_interface *interface;
    struct unwinder *unwinder;
    struct shots shots;
    struct backlog backlog;
    double stepped_s, io_wait_s;
    double period_s;  /* the mean time between steps, at present */
    double stirred_s; /* when a thread last began or ended a wait, or needed a look to be sampled */
    double unreadable_s; /* in which the job may have waited for files, unseen */
    uint64_t seed;
};

/* One program's account of what its stacks cover. */
struct observed {
    bool has_agent;
    const char *reason; /* why it has no running stacks, if that is known */
    double covered_s, covered_until_s;
    struct watched *watched;
    bool read_from_outside, has_children;
};

/* One thread, between looks. */
struct waiter {
    struct looked_thread looked;
    struct schedstat schedstat;
    enum look_result result;
    struct shot wait;    /* where it was last seen blocked */
    struct shot pending; /* the row that is not written yet */
    double due_s;        /* when it was looked at in this step, or 0 */
    double looked_s, moved_s, same_since_s;
    double unexplained_s; /* at the last look: the process's clock, less its threads' as known */
    /* By the kernel's counts, less what samples stand for. */
    double uncredited_wait_s, uncredited_run_s;
    double recent_run_s; /* in about the last second */
    double queued_s, queue_from_s;
};

static inline bool waiter_blocked(const struct waiter *waiter)
{
    return waiter->result != LOOK_GONE && waiter->result != LOOK_RUNNING;
}

static inline bool waiter_on_file(const struct waiter *waiter)
{
    return waiter_blocked(waiter) &&
           (waiter->wait.activity == ACTIVITY_FILE || waiter->wait.activity == ACTIVITY_FAULT);
}

/* stacks.c: the row of a stack that is only a remark. */
long stacks_marker(struct stacks *stacks, const char *remark);

/* backlog.c: as shots_stack and shots_write, for stacks that may be provisional. */
long backlog_stack(struct stacks *stacks, struct named_stack stack);
void backlog_write(struct stacks *stacks, const struct shot *shot);
/* Writes the samples whose names have come. Returns whether that was all of them. */
bool backlog_release(struct stacks *stacks);

/* waits.c */
void waits_step(struct stacks *stacks, double now_s);
void waits_end_thread(struct stacks *stacks, struct thread *thread);

/* holdup.c */
struct holdup {
    bool running, any_refused;
    int rank; /* of the waits that hold the job up, if nothing runs */
};
struct holdup holdup_find(const struct tree *tree);
/* SHOT_PARKED, SHOT_SECONDARY or 0. */
unsigned holdup_flags(const struct holdup *holdup, const struct process *process,
                      const struct waiter *waiter, double now_s);

/* coverage.c */
struct observed *coverage_of(struct process *process);
/* Writes the CPU time that no sample stands for, once there is enough or the program has `ended`.
 */
void coverage_settle(struct stacks *stacks, struct process *process, bool ended);
