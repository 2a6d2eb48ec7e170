/* One thread's account of its waits, between looks. */
#pragma once

#include "sampler/stacks/stack_rows.h"

struct thread_waits {
    struct watched_thread watched;
    struct schedstat schedstat;
    enum snapshot_result result;
    struct stack_sample wait;    /* where it was last seen blocked */
    struct stack_sample pending; /* the row that is not written yet */
    double due_s;                /* when it was looked at in this step, or 0 */
    double looked_s, moved_s, same_since_s;
    double unexplained_s; /* at the last look: the process's clock, less its threads' as known */
    /* By the kernel's counts, less what samples stand for. */
    double uncredited_wait_s, uncredited_run_s;
    double recent_run_s; /* in about the last second */
    double queued_s, queue_from_s;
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
