#include "sampler/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/guard.h"
#include "sampler/tree/reap.h"
#include "sampler/tree/tally.h"

#define FLUSH_PERIOD_S 0.8
#define SHORTEST_NODE_PERIOD_S 2.0
enum { SPARE_DESCRIPTORS = 256, RESERVED_DESCRIPTORS = 1024, THREAD_STACK_BYTES = 4 << 20 };

double monitor_default_interval(double elapsed_s)
{
    if (elapsed_s < 1)
        return 0.01;
    return fmin(fmax(0.1, elapsed_s / 600), 1);
}

static double interval(const struct monitor *monitor, double elapsed_s)
{
    return known_or(monitor->options->interval_s, monitor_default_interval(elapsed_s));
}

static double elapsed(const struct monitor *monitor)
{
    return clock_now() - monitor->job->start_s;
}

static void sample_node(struct monitor *monitor, double now_s)
{
    struct node_sample sample;
    node_read(&monitor->node, &sample);
    if (!monitor->next_node_s)
        monitor->node_at_start = sample;
    union cell row[NODE_COLUMNS] = {
        [NODE_TIME] = {now_s},
        [NODE_AVAILABLE] = {sample.available_bytes},
        [NODE_BUSY] = {sample.busy_s - monitor->node_at_start.busy_s},
        [NODE_IO_WAIT] = {sample.io_wait_s - monitor->node_at_start.io_wait_s},
        [NODE_STOLEN] = {sample.stolen_s - monitor->node_at_start.stolen_s},
        [NODE_LOAD] = {sample.load},
    };
    recorder_add(monitor->recorder, TABLE_NODE, row);
    monitor->next_node_s =
        now_s + fmax(SHORTEST_NODE_PERIOD_S, 10 * monitor_default_interval(now_s));
}

static void tick(struct monitor *monitor, double now_s)
{
    union cell *row = monitor->row;
    tree_scan(&monitor->tree, now_s);
    sweep_if_due(&monitor->sweeper, &monitor->tree);
    if (monitor->stacks)
        row[TREE_IO_WAIT].number = stacks_tick(monitor->stacks);
    tally_tick(&monitor->tree, row);
    row[TREE_TIME].number = now_s;
    row[TREE_PSS_AGE].number = now_s - monitor->sweeper.swept_at_s;
    recorder_add(monitor->recorder, TABLE_TREE, row);
    /* After a stall, carry on from now rather than catch up. */
    double step_s = interval(monitor, now_s);
    monitor->next_tick_s += step_s;
    if (monitor->next_tick_s < elapsed(monitor) + step_s / 2)
        monitor->next_tick_s = elapsed(monitor) + step_s;
    if (now_s >= monitor->next_node_s)
        sample_node(monitor, now_s);
}

/* A row must not stay in memory for a second, which is all that a kill may lose. */
static void flush_if_due(struct monitor *monitor, double now_s, double next_s)
{
    if (next_s - monitor->flushed_at_s > FLUSH_PERIOD_S) {
        recorder_flush(monitor->recorder);
        monitor->flushed_at_s = now_s;
    }
}

/* Returns whether it was woken early. */
static bool sleep_for(struct monitor *monitor, double seconds)
{
    struct timespec deadline = clock_timespec(clock_seconds(CLOCK_MONOTONIC) + seconds);
    pthread_mutex_lock(&monitor->lock);
    while (!monitor->woken && seconds > 0 &&
           pthread_cond_timedwait(&monitor->wakeup, &monitor->lock, &deadline) != ETIMEDOUT) {
    }
    bool woken = monitor->woken;
    monitor->woken = false;
    pthread_mutex_unlock(&monitor->lock);
    return woken;
}

void monitor_wake(struct monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->woken = true;
    pthread_mutex_unlock(&monitor->lock);
    pthread_cond_signal(&monitor->wakeup);
}

static void reap_children(struct monitor *monitor, double now_s)
{
    if (monitor->stacks)
        stacks_drain(monitor->stacks, now_s);
    for (pid_t pid; (pid = reap_next_zombie());) {
        if (pid == monitor->job->pid)
            job_poll(monitor->job);
        reap_child(&monitor->tree, pid);
    }
}

static void write_launch_row(struct monitor *monitor)
{
    schema_blank_row(TABLE_TREE, monitor->row);
    for (int i = 0; i < SERIES_COUNT; i++)
        monitor->row[i].number = 0;
    monitor->row[TREE_TIME].number = monitor->row[TREE_PROCESSES].number = 0;
    monitor->row[TREE_IO_WAIT].number = monitor->stacks ? 0 : NAN;
    recorder_add(monitor->recorder, TABLE_TREE, monitor->row);
}

static void finish(struct monitor *monitor)
{
    double end_s = fmax(monitor->job->end_s - monitor->job->start_s, monitor->tree.now_s + 2e-6);
    reap_children(monitor, end_s);
    if (monitor->stacks)
        stacks_finish(monitor->stacks, end_s);
    monitor->next_node_s = fmin(monitor->next_node_s, end_s);
    tick(monitor, end_s);
    tally_close(&monitor->tree);
}

static void *run(void *argument)
{
    struct monitor *monitor = argument;
    guard_thread();
    prctl(PR_SET_NAME, "runprof-sampler");
    write_launch_row(monitor);
    tree_adopt(&monitor->tree, monitor->job->pid, NULL);
    monitor->next_tick_s = interval(monitor, 0);
    monitor->flushed_at_s = -INFINITY;
    double next_stacks_s = monitor->stacks ? 0 : INFINITY;
    while (!monitor->job->ended) {
        double now_s = elapsed(monitor);
        bool tick_due = now_s >= monitor->next_tick_s;
        if (now_s >= next_stacks_s)
            next_stacks_s = stacks_step(monitor->stacks, now_s);
        else if (tick_due && monitor->stacks)
            stacks_drain(monitor->stacks, now_s);
        /* That may have taken a while, loading debug information. */
        now_s = elapsed(monitor);
        if (monitor->job->ended)
            break;
        if (tick_due)
            tick(monitor, now_s);
        double next_s = fmin(monitor->next_tick_s, next_stacks_s);
        flush_if_due(monitor, now_s, next_s);
        if (sleep_for(monitor, next_s - elapsed(monitor)) && !monitor->job->ended)
            reap_children(monitor, elapsed(monitor));
    }
    finish(monitor);
    monitor->finished = true;
    monitor->running = false;
    pthread_kill(monitor->supervisor, SIGCHLD);
    return NULL;
}

/* The job is launched by now, and keeps the limit that it was given. */
static void claim_descriptors(struct procfs *fs)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    fs->keep_limit =
        limit.rlim_cur > SPARE_DESCRIPTORS ? (limit.rlim_cur - SPARE_DESCRIPTORS) / 4 * 3 : 0;
    /* Growing the table of descriptors stalls for tens of milliseconds once there are threads. */
    int high = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, RESERVED_DESCRIPTORS - 1);
    if (high >= 0)
        close(high);
}

void monitor_start(struct monitor *monitor)
{
    claim_descriptors(monitor->fs);
    sweeper_init(&monitor->sweeper);
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->wakeup, &clock);
    pthread_mutex_init(&monitor->lock, NULL);
    monitor->supervisor = pthread_self();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    monitor->running = monitor->fs->root >= 0;
    if (monitor->running && pthread_create(&monitor->thread, &attributes, run, monitor) != 0)
        monitor->running = false;
    pthread_attr_destroy(&attributes);
}
