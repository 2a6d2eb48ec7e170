#include "sampler/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/launch/attach.h"
#include "sampler/launch/fault_handler.h"
#include "sampler/processes/reap.h"
#include "sampler/processes/tick_rows.h"

#define FLUSH_PERIOD_S 0.8
#define SHORTEST_NODE_PERIOD_S 2.0
/* While processes come and go or sections are marked, samples are closer, within a budget. */
#define HURRIED_INTERVAL_S 0.02
#define HURRY_S 1.0
#define HURRY_BUDGET 0.005
#define HURRY_ALLOWANCE_S 0.1
enum { SPARE_DESCRIPTORS = 256, RESERVED_DESCRIPTORS = 1024, THREAD_STACK_BYTES = 4 << 20 };

double monitor_default_interval(double elapsed_s)
{
    if (elapsed_s < 1)
        return 0.01;
    return fmin(fmax(0.1, elapsed_s / 600), 1);
}

static double interval(const struct monitor *monitor, double elapsed_s)
{
    double usual_s = monitor_default_interval(elapsed_s);
    /* With stacks, the agent names every process as it starts. */
    bool churning = (!monitor->stacks || monitor->options->pid) &&
                    elapsed_s < monitor->tree.churned_s + HURRY_S;
    if ((churning || elapsed_s < monitor->hurry_until_s) && usual_s > HURRIED_INTERVAL_S &&
        monitor->hurried_cpu_s < HURRY_ALLOWANCE_S + HURRY_BUDGET * elapsed_s)
        usual_s = HURRIED_INTERVAL_S;
    return known_or(monitor->options->interval_s, usual_s);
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
    bool hurried = monitor->hurried;
    double before_s = hurried ? clock_seconds(CLOCK_THREAD_CPUTIME_ID) : 0;
    tree_scan(&monitor->tree, now_s);
    if (monitor->options->pid && now_s == 0)
        attach_set_baseline(&monitor->tree);
    pss_scan_if_due(&monitor->scanner, &monitor->tree);
    if (monitor->stacks)
        row[TREE_IO_WAIT].number = stacks_tick(monitor->stacks);
    tick_rows_write(&monitor->tree, row);
    row[TREE_TIME].number = now_s;
    row[TREE_PSS_AGE].number = now_s - monitor->scanner.scanned_at_s;
    recorder_add(monitor->recorder, TABLE_TREE, row);
    if (hurried)
        monitor->hurried_cpu_s =
            fmax(monitor->hurried_cpu_s, HURRY_BUDGET * now_s - HURRY_ALLOWANCE_S) +
            clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before_s;
    monitor->ticked_s = now_s;
    /* After a stall, carry on from now rather than catch up. */
    double step_s = interval(monitor, now_s);
    monitor->hurried = step_s == HURRIED_INTERVAL_S;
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
        /* A kill may follow, after which nobody can reach this node's disk. */
        if (monitor->job->interrupted)
            recorder_bring_journal_home(monitor->recorder);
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

void monitor_hurry(struct monitor *monitor)
{
    if (!atomic_exchange(&monitor->marked, true))
        monitor_wake(monitor);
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
    for (int i = 0; i < SERIES_COUNT; i++)
        monitor->row[i].number = 0;
    monitor->row[TREE_TIME].number = monitor->row[TREE_PROCESSES].number = 0;
    monitor->row[TREE_IO_WAIT].number = monitor->stacks ? 0 : NAN;
    recorder_add(monitor->recorder, TABLE_TREE, monitor->row);
}

static void on_woken(struct monitor *monitor)
{
    double now_s = elapsed(monitor);
    reap_children(monitor, now_s);
    if (monitor->marked) {
        monitor->hurry_until_s = now_s + HURRY_S;
        if (interval(monitor, now_s) <= HURRIED_INTERVAL_S)
            monitor->next_tick_s =
                fmin(monitor->next_tick_s, fmax(now_s, monitor->ticked_s + HURRIED_INTERVAL_S / 4));
    }

    if (monitor->job->ended)
        monitor->tree.next_census_s = 0;
}

static bool is_over(const struct monitor *monitor)
{
    const struct options *options = monitor->options;
    if (monitor->stop_asked || elapsed(monitor) >= options->duration_s)
        return true;
    if (options->pid)
        return !tree_living(&monitor->tree);
    return monitor->job->ended &&
           (!options->follow || !monitor->tree.processes.count || !reap_has_children());
}

static void finish(struct monitor *monitor)
{
    const struct job *job = monitor->job;
    double end_s =
        job->ended && !monitor->options->follow ? job->end_s - job->start_s : elapsed(monitor);
    end_s = fmax(end_s, monitor->tree.now_s + 2e-6);
    reap_children(monitor, end_s);
    if (monitor->stacks)
        stacks_finish(monitor->stacks, end_s);
    /* A job that ended before its first tick has no stretch of the node's to be compared with. */
    monitor->next_node_s = monitor->next_node_s ? fmin(monitor->next_node_s, end_s) : INFINITY;
    tree_stop_taking_turns(&monitor->tree);
    tick(monitor, end_s);
    tick_rows_close(&monitor->tree);
    if (monitor->stacks)
        stacks_close(monitor->stacks);
}

static void *run(void *argument)
{
    struct monitor *monitor = argument;
    fault_handler_cover_thread();
    prctl(PR_SET_NAME, "runprof-sampler");
    tree_adopt(&monitor->tree, monitor->tree.root, NULL);
    schema_blank_row(TABLE_TREE, monitor->row);
    if (monitor->options->pid)
        tick(monitor, 0);
    else
        write_launch_row(monitor);
    monitor->next_tick_s = interval(monitor, 0);
    monitor->flushed_at_s = -INFINITY;
    double next_stacks_s = monitor->stacks ? 0 : INFINITY;
    while (!is_over(monitor)) {
        double now_s = elapsed(monitor);
        bool tick_due = now_s >= monitor->next_tick_s;
        if (now_s >= next_stacks_s)
            next_stacks_s = stacks_step(monitor->stacks, now_s);
        else if (tick_due && monitor->stacks)
            stacks_drain(monitor->stacks, now_s);
        /* That may have taken a while, with many threads or new libraries. */
        now_s = elapsed(monitor);
        if (is_over(monitor))
            break;
        if (tick_due) {
            monitor->marked = false;
            tick(monitor, now_s);
        }
        double next_s =
            fmin(fmin(monitor->next_tick_s, next_stacks_s), monitor->options->duration_s);
        flush_if_due(monitor, now_s, next_s);
        if (!is_over(monitor) && sleep_for(monitor, next_s - elapsed(monitor)) && !is_over(monitor))
            on_woken(monitor);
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

void monitor_init(struct monitor *monitor, const struct options *options, struct job *job,
                  struct procfs *fs, struct recorder *recorder)
{
    *monitor = (struct monitor){.options = options, .job = job, .fs = fs, .recorder = recorder};
    pss_scanner_init(&monitor->scanner);
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->wakeup, &clock);
    pthread_mutex_init(&monitor->lock, NULL);
    monitor->supervisor = pthread_self();
}

void monitor_start(struct monitor *monitor)
{
    claim_descriptors(monitor->fs);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    monitor->running = monitor->fs->root >= 0;
    if (monitor->running && pthread_create(&monitor->thread, &attributes, run, monitor) != 0)
        monitor->running = false;
    pthread_attr_destroy(&attributes);
}
