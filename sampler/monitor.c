#include "sampler/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/node.h"
#include "sampler/launch/attach.h"
#include "sampler/launch/fault_handler.h"
#include "sampler/memory/shared_objects.h"
#include "sampler/processes/reap.h"
#include "sampler/processes/survivors.h"
#include "sampler/processes/tick_rows.h"

/* A tick this late, while the job ran, is a gap worth a warning. */
#define GAP_S 2.0
#define GAP_CPU_S 0.05
/* While processes come and go or sections are marked, samples are closer, within a budget. */
#define HURRIED_INTERVAL_S 0.02
#define HURRY_S 1.0
#define HURRY_BUDGET 0.005
#define HURRY_ALLOWANCE_S 0.1
enum { SPARE_DESCRIPTORS = 256, RESERVED_DESCRIPTORS = 1024, THREAD_STACK_BYTES = 4 << 20 };

static double default_interval(double elapsed_s)
{
    if (elapsed_s < 1)
        return 0.01;
    return fmin(fmax(0.1, elapsed_s / 600), 1);
}

static double interval(const struct monitor *monitor, double elapsed_s)
{
    double usual_s = default_interval(elapsed_s);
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

static void warn_if_late(const struct monitor *monitor, double now_s, double cpu_before_s)
{
    double cpu_s = monitor->row[METRIC_CPU].number - cpu_before_s;
    if (now_s - monitor->next_tick_s > GAP_S && cpu_s > GAP_CPU_S)
        recorder_warn_about(monitor->recorder, "sampling-gap", "clock",
                            "runprof was stopped or held up, and took no sample for %s from %s. "
                            "Totals include that stretch, but a peak in it may be missed",
                            human_seconds(now_s - monitor->ticked_s).text,
                            human_seconds(monitor->ticked_s).text);
}

static void tick(struct monitor *monitor, double now_s)
{
    union cell *row = monitor->row;
    bool hurried = monitor->hurried;
    double before_s = hurried ? clock_seconds(CLOCK_THREAD_CPUTIME_ID) : 0;
    double cpu_before_s = row[METRIC_CPU].number;
    tree_scan(&monitor->tree, now_s);
    if (monitor->stacks)
        stacks_after_scan(monitor->stacks);
    if (monitor->options->pid && now_s == 0)
        attach_set_baseline(&monitor->tree);
    pss_scan_if_due(&monitor->scanner, &monitor->tree);
    if (monitor->stacks)
        row[TREE_IO_WAIT].number = stacks_tick(monitor->stacks);
    kill_watch_look(&monitor->kills, &monitor->tree);
    software_watch_tick(&monitor->software, &monitor->tree);
    tick_rows_write(&monitor->tree, row);
    socket_watch_tick(&monitor->sockets, &monitor->tree, row);
    const struct gpu_bounds *gpu_use = &monitor->tree.gpu_use;
    row[TREE_GPU_LEAST].number = gpu_use->are_set ? gpu_use->least : NAN;
    row[TREE_GPU_MOST].number = gpu_use->are_set ? gpu_use->most : NAN;
    row[TREE_TIME].number = now_s;
    row[TREE_PSS_AGE].number = now_s - monitor->scanner.scanned_at_s;
    recorder_add(monitor->recorder, TABLE_TREE, row);
    if (monitor->stacks)
        stacks_after_rows(monitor->stacks, row);
    tree_facts_write(&monitor->facts, &monitor->tree, &monitor->scanner, false);
    kill_watch_judge(&monitor->kills, &monitor->tree, row);
    warn_if_late(monitor, now_s, cpu_before_s);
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
}

void monitor_wake(struct monitor *monitor)
{
    wakeup_send(&monitor->wakeup);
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
    tree_stop_taking_turns(&monitor->tree);
    tick(monitor, end_s);
    tree_facts_write(&monitor->facts, &monitor->tree, &monitor->scanner, true);
    if (monitor->job->ended && !tree_living(&monitor->tree))
        shared_objects_warn_of_leftovers(&monitor->tree);
    kill_watch_finish(&monitor->kills, &monitor->tree);
    schedule_finish(&monitor->sources, end_s);
    software_watch_finish(&monitor->software);
    tick_rows_close(&monitor->tree);
    socket_watch_deinit(&monitor->sockets);
    if (monitor->stacks)
        stacks_close(monitor->stacks);
    if (job->ended && !monitor->options->follow)
        survivors_await(&monitor->tree);
}

static void *run(void *argument)
{
    struct monitor *monitor = argument;
    fault_handler_cover_thread();
    prctl(PR_SET_NAME, "runprof-sampler");
    double drift_bytes = node_rss_drift_bytes(monitor->fs);
    monitor->tree.rss_drift_bytes = drift_bytes > MIB ? drift_bytes : 0;
    tree_adopt(&monitor->tree, monitor->tree.root, NULL);
    schema_blank_row(TABLE_TREE, monitor->row);
    if (monitor->options->pid)
        tick(monitor, 0);
    else
        write_launch_row(monitor);
    monitor->next_tick_s = interval(monitor, 0);
    double next_stacks_s = monitor->stacks ? 0 : INFINITY;
    /* Their counters must start near the launch, however long the interval. */
    double sources_start_s = default_interval(0);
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
        if (tick_due || now_s >= sources_start_s) {
            schedule_tick(&monitor->sources, now_s);
            sources_start_s = INFINITY;
        }
        double next_s = fmin(fmin(monitor->next_tick_s, next_stacks_s),
                             fmin(sources_start_s, monitor->options->duration_s));
        /* A kill may follow, after which nobody can reach this node's disk. */
        if (monitor->job->interrupted)
            recorder_bring_journal_home(monitor->recorder);
        recorder_flush_if_due(monitor->recorder, next_s - elapsed(monitor));
        if (is_over(monitor))
            break;
        if (wakeup_sleep(&monitor->wakeup, next_s - elapsed(monitor)) && !is_over(monitor))
            on_woken(monitor);
    }
    finish(monitor);
    monitor->finished = true;
    monitor->running = false;
    job_wake_main_thread();
    return NULL;
}

void monitor_claim_descriptors(struct procfs *fs)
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
    socket_watch_init(&monitor->sockets);
    wakeup_init(&monitor->wakeup);
}

void monitor_start(struct monitor *monitor)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    monitor->running = monitor->fs->root >= 0;
    if (monitor->running && pthread_create(&monitor->thread, &attributes, run, monitor) != 0)
        monitor->running = false;
    pthread_attr_destroy(&attributes);
}
