#include "sampler/sources/schedule.h"

#include <math.h>

#include "proc/base/clock.h"

/* Periods grow with the run's age from here on, as the interval between ticks does. */
#define AGEING_FROM_S 120.0
#define LARGEST_AGEING 5.0
#define HUNG_AFTER_S 5.0
#define LAST_WAIT_S 0.5
#define LAST_POLL_S 0.001

void schedule_init(struct source_schedule *schedule, const struct source *const *sources,
                   struct job_view job, struct recorder *recorder)
{
    *schedule = (struct source_schedule){job, recorder};
    for (; *sources; sources++) {
        struct scheduled_source *entry = array_push(&schedule->sources);
        entry->source = *sources;
        entry->schedule = schedule;
    }
}

static void warn_stopped(const struct scheduled_source *entry, const char *cause)
{
    source_warn_stopped(entry->schedule->recorder, entry->source->name, cause);
}

static void open_source(struct scheduled_source *entry)
{
    AUTO_ERROR struct error *error =
        entry->source->open(&entry->schedule->job, entry->schedule->recorder, &entry->state);
    if (error)
        warn_stopped(entry, error->message);
}

static void work(void *argument)
{
    struct scheduled_source *entry = argument;
    open_source(entry);
    for (bool was_last = false; entry->state && !was_last;) {
        if (!wakeup_sleep(&entry->wakeup, INFINITY))
            continue;
        was_last = entry->is_last;
        /* A blocked source must not date its values back to when they were asked for. */
        double now_s = clock_now() - entry->schedule->job.launch_s;
        entry->source->sample(entry->state, was_last ? entry->sample_at_s : now_s);
        entry->is_busy = false;
    }
    if (entry->state)
        entry->source->close(entry->state);
    entry->has_ended = true;
}

static void start(struct scheduled_source *entry)
{
    entry->started = true;
    if (!entry->source->may_block) {
        open_source(entry);
        return;
    }
    wakeup_init(&entry->wakeup);
    entry->thread = (struct side_thread){"runprof-source", work, entry};
    if (!side_thread_start(&entry->thread)) {
        warn_stopped(entry, "no thread could be started");
        entry->has_ended = true;
    }
}

static void ask_thread(struct scheduled_source *entry, double now_s)
{
    if (entry->has_ended)
        return;
    if (entry->thread.failed) {
        warn_stopped(entry, "reading them crashed");
    } else if (!entry->is_busy) {
        entry->is_busy = true;
        entry->sample_at_s = now_s;
        wakeup_send(&entry->wakeup);
    } else if (now_s - entry->sample_at_s > HUNG_AFTER_S) {
        warn_stopped(entry, "reading them did not return");
    }
}

static void sample(struct scheduled_source *entry, double now_s)
{
    if (entry->source->may_block)
        ask_thread(entry, now_s);
    else if (entry->state)
        entry->source->sample(entry->state, now_s);
}

void schedule_tick(struct source_schedule *schedule, double now_s)
{
    array_each (entry, &schedule->sources) {
        if (now_s < entry->due_s)
            continue;
        if (!entry->started && entry->source->exists && !entry->source->exists()) {
            entry->due_s = INFINITY;
            continue;
        }
        if (!entry->started)
            start(entry);
        sample(entry, now_s);
        double ageing = fmin(fmax(1, now_s / AGEING_FROM_S), LARGEST_AGEING);
        entry->due_s = now_s + entry->source->period_s * ageing;
    }
}

static void await_thread(const struct scheduled_source *entry, double deadline_s)
{
    while (!entry->has_ended && !entry->thread.failed && clock_now() < deadline_s)
        clock_sleep(LAST_POLL_S);
    if (!entry->has_ended)
        warn_stopped(entry,
                     entry->thread.failed ? "reading them crashed" : "reading them did not return");
}

void schedule_finish(struct source_schedule *schedule, double now_s)
{
    array_each (entry, &schedule->sources) {
        if (entry->started && entry->source->may_block) {
            entry->sample_at_s = now_s;
            entry->is_last = true;
            wakeup_send(&entry->wakeup);
        } else if (entry->state) {
            entry->source->sample(entry->state, now_s);
            entry->source->close(entry->state);
        }
    }
    double deadline_s = clock_now() + LAST_WAIT_S;
    array_each (entry, &schedule->sources)
        if (entry->started && entry->source->may_block)
            await_thread(entry, deadline_s);
}
