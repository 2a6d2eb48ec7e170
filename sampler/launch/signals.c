#include "sampler/launch/signals.h"

#include <errno.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};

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

void signals_block(void)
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

int signals_next(struct group_signal_probe *probe, bool *to_group)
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

int signals_forward_next(struct job *job, struct group_signal_probe *probe, double timeout_s)
{
    const sigset_t taken = taken_signals();
    siginfo_t info;
    struct timespec timeout = clock_timespec(fmin(timeout_s, DAY_S));
    int signal = sigtimedwait(&taken, &info, &timeout);
    if (signal > 0 && signal != SIGCHLD && !job->ended)
        forward(job, probe, &info);
    return signal > 0 ? signal : 0;
}

bool signals_asks_to_stop(int signal)
{
    struct sigaction action;
    if (signal == SIGHUP)
        return sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
    return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT;
}

void signals_discard_stops(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&stops, stop_signals[i]);
    while (sigtimedwait(&stops, NULL, &(struct timespec){0}) > 0) {
    }
}

void signals_allow_stops(const struct inheritance *inheritance)
{
    sigset_t stops;
    sigemptyset(&stops);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (!sigismember(&inheritance->mask, stop_signals[i]))
            sigaddset(&stops, stop_signals[i]);
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
}
