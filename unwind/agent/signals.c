/* Keeps our signal deliverable while showing the job the mask and the action that it set.
 *
 * Were the signal left pending behind a full mask, it would break the job's next ppoll, or turn up
 * in its sigwait. If the job wants the signal for itself, it gets it, and we stand down. */
#include <errno.h>
#include <pthread.h>
#include <ucontext.h>

#include "unwind/agent/agent.h"

/* Always the default or SIG_IGN, while we hold the signal. */
static struct sigaction shown_action;

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

/* Returns whether it was blocked before. */
static bool set_blocked(int how)
{
    uint64_t bit = (uint64_t)1 << (SAMPLE_SIGNAL - 1), old = 0;
    raw_call(SYS_rt_sigprocmask, how, (long)&bit, (long)&old, sizeof bit, 0, 0);
    return old & bit;
}

void signals_adopt_mask(void)
{
    if (agent.active)
        this_thread.signal_blocked |= set_blocked(SIG_UNBLOCK);
}

void signals_expose_mask(void)
{
    if (this_thread.signal_blocked)
        set_blocked(SIG_BLOCK);
}

/* Someone sent the job this signal while the job had it blocked, so it must stay pending. */
static void hand_back(ucontext_t *context)
{
    agent_stand_down(STOOD_DOWN_SIGNAL);
    sigaddset(&context->uc_sigmask, SAMPLE_SIGNAL);
    raw_call(SYS_kill, raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0), SAMPLE_SIGNAL, 0, 0, 0, 0);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    int saved = errno;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &agent)
        sample_take(context, 1 + (unsigned)info->si_overrun);
    else if (this_thread.signal_blocked)
        hand_back(context);
    errno = saved;
}

static int change_mask(int (*real)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set,
                       sigset_t *old)
{
    if (!agent.active) {
        signals_expose_mask();
        this_thread.signal_blocked = false;
        return real(how, set, old);
    }
    bool was_blocked = this_thread.signal_blocked,
         named = set && sigismember(set, SAMPLE_SIGNAL) == 1;
    sigset_t without_ours;
    if (named && how != SIG_UNBLOCK) {
        without_ours = *set;
        sigdelset(&without_ours, SAMPLE_SIGNAL);
        set = &without_ours;
    }
    int result = real(how, set, old);
    if (result != 0)
        return result;
    if (old && was_blocked)
        sigaddset(old, SAMPLE_SIGNAL);
    if (set && (named || how == SIG_SETMASK))
        this_thread.signal_blocked = named && how != SIG_UNBLOCK;
    return 0;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(NEXT(sigprocmask), how, set, old);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}

static bool is_handler(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    bool claims = action && is_handler(action->sa_handler);
    if (number == SAMPLE_SIGNAL && claims)
        agent_stand_down(STOOD_DOWN_SIGNAL);
    if (number != SAMPLE_SIGNAL || claims || !agent.active)
        return real_sigaction(number, action, old);
    struct sigaction previous = shown_action;
    if (action && raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) == agent.pid)
        shown_action = *action;
    if (old)
        *old = previous;
    return 0;
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number,
                                sighandler_t handler)
{
    if (number == SAMPLE_SIGNAL && is_handler(handler))
        agent_stand_down(STOOD_DOWN_SIGNAL);
    if (number != SAMPLE_SIGNAL || is_handler(handler) || !agent.active)
        return real(number, handler);
    struct sigaction old;
    sigaction(number, &(struct sigaction){.sa_handler = handler}, &old);
    return old.sa_handler;
}

/* libc's other ways to set a handler, none of which goes through sigaction's symbol. */
#define HANDLER_SETTER(name)                                                                    \
    static void *_Atomic next_##name;                                                           \
    EXPORTED sighandler_t interposed_##name(int number, sighandler_t handler) __asm__(#name);   \
    sighandler_t interposed_##name(int number, sighandler_t handler)                            \
    {                                                                                           \
        return set_handler((sighandler_t(*)(int, sighandler_t))agent_next(&next_##name, #name), \
                           number, handler);                                                    \
    }

HANDLER_SETTER(signal)
HANDLER_SETTER(bsd_signal)
HANDLER_SETTER(sysv_signal)
HANDLER_SETTER(__sysv_signal)
HANDLER_SETTER(sigset)

bool signals_take(void)
{
    /* The job may first call these from a handler, where looking them up would not be safe. */
    sigprocmask(SIG_BLOCK, NULL, NULL);
    pthread_sigmask(SIG_BLOCK, NULL, NULL);
    agent_next(&next_signal, "signal");
    agent_next(&next___sysv_signal, "__sysv_signal");
    if (real_sigaction(SAMPLE_SIGNAL, NULL, &shown_action) != 0 ||
        is_handler(shown_action.sa_handler))
        return false;
    /* With all else blocked, no handler of the job's can run on top of ours and never return. */
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    return real_sigaction(SAMPLE_SIGNAL, &action, NULL) == 0;
}

void signals_give_back(void)
{
    /* This action ignores the signal, and so also discards any of ours that is still pending. */
    real_sigaction(SAMPLE_SIGNAL, &shown_action, NULL);
    signals_expose_mask();
}
