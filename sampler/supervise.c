#include "sampler/supervise.h"

#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/guard.h"
#include "sampler/tree/reap.h"

#define STUCK_AFTER_S 0.5
#define RECHECK_S 0.05

/* Job control must stop us along with the job, and faults are the guard's. */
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

static void forward(struct job *job, struct witness *witness, const siginfo_t *info)
{
    int signal = info->si_signo;
    /* This one is about our own CPU time. */
    if (signal == SIGXCPU && info->si_code == SI_KERNEL)
        return;
    bool sent_to_group = witness_saw(witness, signal);
    if (!sent_to_group || getpgid(job->pid) != getpgrp())
        job_signal(job, signal);
    /* The witness cannot count: what it saw stands for every copy that we hold by now. */
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, signal);
    if (sent_to_group && signal < SIGRTMIN)
        sigtimedwait(&same, NULL, &(struct timespec){0});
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

void supervise(struct job *job, struct witness *witness, struct monitor *monitor)
{
    const sigset_t taken = taken_signals();
    struct watchdog watchdog = {0};
    for (;;) {
        bool ended = job_poll(job), absent = !monitor->running || guard_tripped();
        if (ended && (absent || monitor_stuck(&watchdog, monitor)))
            return;
        if (absent)
            reap_orphans(job);
        siginfo_t info;
        struct timespec recheck = clock_timespec(RECHECK_S);
        int signal = sigtimedwait(&taken, &info, ended ? &recheck : NULL);
        if (signal == SIGCHLD) {
            job_poll(job);
            if (!guard_tripped())
                monitor_wake(monitor);
        } else if (signal > 0) {
            forward(job, witness, &info);
        }
    }
}
