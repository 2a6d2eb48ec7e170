#include "sampler/launch/supervise.h"

#include <errno.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/launch/fault_handler.h"
#include "sampler/processes/reap.h"

#define STUCK_AFTER_S 0.5
#define RECHECK_S 0.05
#define LONGEST_WAIT_S 86400.0

/* Job control must stop us along with the job, and faults have their own handler. */
static sigset_t taken_signals(void)
{
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS,
                                     SIGFPE,  SIGILL,  SIGABRT, SIGPIPE, SIGXFSZ};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(left_alone); i++)
        sigdelset(&set, left_alone[i]);
    return set;
}

void supervise_block_signals(void)
{
    sigset_t set = taken_signals();
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static bool sent_to_group(struct group_signal_probe *probe, int signal)
{
    if (!group_signal_probe_saw(probe, signal))
        return false;
    /* The probe cannot count: what it saw stands for every copy that we hold by now. */
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, signal);
    if (signal < SIGRTMIN)
        sigtimedwait(&same, NULL, &(struct timespec){0});
    return true;
}

int supervise_next_signal(struct group_signal_probe *probe, bool *to_group)
{
    /* The caller has no fault handler to pass these on. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t taken = taken_signals(), before;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaddset(&taken, faults[i]);
    sigprocmask(SIG_BLOCK, &taken, &before);
    int signal = sigwaitinfo(&taken, NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    signal = signal < 0 || signal == SIGCHLD ? 0 : signal;
    *to_group = signal && sent_to_group(probe, signal);
    return signal;
}

static void forward(struct job *job, struct group_signal_probe *probe, const siginfo_t *info)
{
    /* This one is about our own CPU time. */
    if (info->si_signo == SIGXCPU && info->si_code == SI_KERNEL)
        return;
    if (!sent_to_group(probe, info->si_signo) || getpgid(job->pid) != getpgrp())
        job_signal(job, info->si_signo);
}

bool supervise_asks_to_stop(int signal)
{
    struct sigaction action;
    return (signal == SIGINT || signal == SIGTERM || signal == SIGQUIT || signal == SIGHUP) &&
           (signal != SIGHUP ||
            (sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN));
}

/* Watches for one call of the monitor's that does not return. */
struct watchdog {
    unsigned calls;
    double since_s;
};

static bool monitor_stuck(struct watchdog *watchdog, const struct monitor *monitor)
{
    unsigned calls = monitor->fs->blocking_calls;
    if (calls != watchdog->calls || calls % 2 == 0)
        *watchdog = (struct watchdog){calls, clock_now()};
    return clock_now() - watchdog->since_s > STUCK_AFTER_S;
}

/* With no monitor to do it, orphans must still not pile up as zombies. */
static void reap_orphans(struct job *job)
{
    for (pid_t pid; (pid = reap_next_zombie()) && pid != job->pid;)
        waitpid(pid, NULL, WNOHANG);
}

bool supervise(struct job *job, struct group_signal_probe *probe, struct monitor *monitor,
               enum until until)
{
    const sigset_t taken = taken_signals();
    const struct options *options = monitor->options;
    struct watchdog watchdog = {0};
    for (;;) {
        bool ended = job_poll(job), absent = until == UNTIL_COMMAND_ALONE_ENDS ||
                                             !monitor->running || fault_handler_tripped();
        double left_s = until == UNTIL_COMMAND_ALONE_ENDS
                            ? INFINITY
                            : job->start_s + options->duration_s - clock_now();
        bool follows = options->follow && until != UNTIL_COMMAND_ALONE_ENDS;
        if (absent && ended && follows && job->pid)
            waitpid(job->pid, NULL, WNOHANG);
        if (absent)
            reap_orphans(job);
        bool due = monitor->stop_asked || left_s <= 0 ||
                   (ended && (!follows || (options->pid ? absent : !reap_has_children())));
        if ((until != UNTIL_COMMAND_ALONE_ENDS && monitor->finished) ||
            (due && (absent ? ended || left_s <= 0 : monitor_stuck(&watchdog, monitor))))
            return true;
        if (ended && !due && until == UNTIL_COMMAND_ENDS)
            return false;
        siginfo_t info;
        struct timespec timeout = clock_timespec(due ? RECHECK_S : fmin(left_s, LONGEST_WAIT_S));
        int signal = sigtimedwait(&taken, &info, &timeout);
        if (signal > 0 && signal != SIGCHLD && !ended)
            forward(job, probe, &info);
        /* With no command left to take it, a signal is for us: it ends the recording, never a
         * daemon. */
        if (supervise_asks_to_stop(signal) && ended)
            monitor->stop_asked = true;
        if (supervise_asks_to_stop(signal))
            job->interrupted = true;
        if ((signal == SIGCHLD || monitor->stop_asked) && !absent && !fault_handler_tripped()) {
            job_poll(job);
            monitor_wake(monitor);
        }
    }
}
