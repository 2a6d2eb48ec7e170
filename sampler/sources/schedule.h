/* Samples each source when it is due: on the caller's thread, or on its own if it may block. A
 * source is opened at the first tick, so a job that ends before that pays nothing. */
#pragma once

#include "proc/base/side_thread.h"
#include "proc/base/wakeup.h"
#include "sampler/sources/source.h"

struct scheduled_source {
    const struct source *source;
    struct source_schedule *schedule;
    void *state;
    bool started;
    double due_s;
    /* For one that may block. */
    struct side_thread thread;
    struct wakeup wakeup;
    _Atomic double sample_at_s;
    atomic_bool is_busy, is_last, has_ended;
};

struct source_schedule {
    struct job_view job;
    struct recorder *recorder;
    ARRAY(struct scheduled_source) sources;
};

/* The schedule must not move, nor be freed: a source that hung may still wake up. */
void schedule_init(struct source_schedule *schedule, const struct source *const *sources,
                   struct job_view job, struct recorder *recorder);
void schedule_tick(struct source_schedule *schedule, double now_s);
/* Takes a last sample of each source that has started, and closes it. It waits only a moment for
 * those with a thread. */
void schedule_finish(struct source_schedule *schedule, double now_s);
