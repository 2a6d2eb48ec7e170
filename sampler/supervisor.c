#include "sampler/supervisor.h"

#include <math.h>
#include <sys/wait.h>

#include "proc/base/clock.h"
#include "sampler/launch/fault_handler.h"
#include "sampler/launch/signals.h"
#include "sampler/processes/reap.h"

#define PROC_STUCK_AFTER_S 0.5
/* Longer than it may wait for names. */
#define MONITOR_STUCK_AFTER_S 60.0
#define STORE_STUCK_AFTER_S 10.0
#define AFTER_SIGNAL_S 3.0
#define RECHECK_S 0.05

static bool monitor_is_gone(const struct supervisor *supervisor)
{
    return supervisor->state > SUPERVISOR_DRAINING || !supervisor->monitor->running ||
           fault_handler_tripped();
}

/* With no monitor to do it, orphans must still not pile up as zombies. */
static void reap_for_monitor(const struct supervisor *supervisor)
{
    const struct job *job = supervisor->job;
    if (job->ended && job->pid && supervisor->monitor->options->follow)
        waitpid(job->pid, NULL, WNOHANG);
    for (pid_t pid; (pid = reap_next_zombie()) && pid != job->pid;)
        waitpid(pid, NULL, WNOHANG);
}

static bool awaits_descendants(const struct supervisor *supervisor)
{
    const struct options *options = supervisor->monitor->options;
    /* Only the monitor can tell when a tree that we attached to has ended. */
    if (options->pid)
        return !monitor_is_gone(supervisor);
    return options->follow && reap_has_children();
}

/* One signal shortens the wait for a thread that is getting nowhere, and a second ends any wait. */
static bool is_stuck(struct supervisor *supervisor, unsigned steps, double patience_s)
{
    double now_s = clock_now();
    if (steps != supervisor->steps || !supervisor->stepped_at_s)
        supervisor->stepped_at_s = now_s;
    supervisor->steps = steps;
    if (supervisor->stop_signals > 0)
        patience_s = fmin(patience_s, AFTER_SIGNAL_S);
    return supervisor->stop_signals > 1 || now_s - supervisor->stepped_at_s > patience_s;
}

static double time_left_s(const struct supervisor *supervisor)
{
    return supervisor->job->start_s + supervisor->monitor->options->duration_s - clock_now();
}

static struct supervisor_view look_round(struct supervisor *supervisor)
{
    const struct monitor *monitor = supervisor->monitor;
    struct supervisor_view view = {.job_ended = job_poll(supervisor->job),
                                   .monitor_gone = monitor_is_gone(supervisor),
                                   .monitor_finished = monitor->finished,
                                   .stop_asked = monitor->stop_asked,
                                   .out_of_time = time_left_s(supervisor) <= 0};
    if (view.monitor_gone)
        reap_for_monitor(supervisor);
    view.awaits_descendants = awaits_descendants(supervisor);
    if (supervisor->state == SUPERVISOR_DRAINING) {
        unsigned calls = monitor->fs->blocking_calls;
        bool is_in_proc = calls % 2 == 1;
        view.monitor_stuck =
            is_stuck(supervisor, calls, is_in_proc ? PROC_STUCK_AFTER_S : MONITOR_STUCK_AFTER_S);
    } else if (supervisor->state == SUPERVISOR_SAVING) {
        view.saved = fault_handler_tripped() || !recorder_is_saving(monitor->recorder);
        view.saving_stuck =
            is_stuck(supervisor, recorder_progress(monitor->recorder), STORE_STUCK_AFTER_S);
    }
    return view;
}

static void take_signal(struct supervisor *supervisor)
{
    struct job *job = supervisor->job;
    struct monitor *monitor = supervisor->monitor;
    bool awaits_thread =
        supervisor->state == SUPERVISOR_DRAINING || supervisor->state == SUPERVISOR_SAVING;
    double timeout_s = awaits_thread ? RECHECK_S : INFINITY;
    if (supervisor->state == SUPERVISOR_RECORDING)
        timeout_s = time_left_s(supervisor);
    bool had_ended = job->ended;
    int signal = signals_forward_next(job, supervisor->probe, timeout_s);
    if (signals_asks_to_stop(signal)) {
        job->interrupted = true;
        /* With no command left to take it, a signal is for us: it ends the recording, never a
         * daemon. */
        if (had_ended)
            monitor->stop_asked = true;
        if (had_ended && awaits_thread)
            supervisor->stop_signals++;
    }
    if ((signal == SIGCHLD || monitor->stop_asked) && !monitor_is_gone(supervisor)) {
        job_poll(job);
        monitor_wake(monitor);
    }
}

/* Returns whether the state changed. */
static bool advance(struct supervisor *supervisor)
{
    struct supervisor_view view = look_round(supervisor);
    enum supervisor_state next = supervisor_next(supervisor->state, &view);
    if (next == supervisor->state)
        return false;
    supervisor->state = next;
    supervisor->stepped_at_s = 0;
    if (supervisor->stop_signals > 1)
        supervisor->stop_signals = 1;
    if (next == SUPERVISOR_DRAINING && !view.monitor_gone)
        monitor_wake(supervisor->monitor);
    return true;
}

void supervise(struct supervisor *supervisor, enum supervisor_state until)
{
    while (supervisor->state < until)
        if (!advance(supervisor))
            take_signal(supervisor);
}

bool supervise_command(struct supervisor *supervisor)
{
    for (;;) {
        bool had_ended = job_poll(supervisor->job);
        if (advance(supervisor))
            return false;
        if (had_ended)
            return true;
        take_signal(supervisor);
    }
}
