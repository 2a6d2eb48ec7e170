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
/* The signals whose handlers the job believes to run with ours blocked. */
static atomic_bool masks_ours[NSIG];

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

#define OUR_BIT ((uint64_t)1 << (SAMPLE_SIGNAL - 1))

/* Returns the mask as it was. */
static uint64_t set_blocked(int how, uint64_t bits)
{
    uint64_t old = 0;
    raw_call(SYS_rt_sigprocmask, how, (long)&bits, (long)&old, sizeof bits, 0, 0);
    return old;
}

/* siglongjmp, setcontext and sigsuspend set a mask behind our back, for good or for a while. If the
 * signals that were blocked along with ours no longer are, then neither is ours. */
static bool job_blocks_ours(void)
{
    return this_thread.signal_blocked &&
           (!this_thread.blocked_with || (set_blocked(SIG_BLOCK, 0) & this_thread.blocked_with));
}

void signals_adopt_mask(void)
{
    if (agent.active)
        this_thread.signal_blocked |= (set_blocked(SIG_UNBLOCK, OUR_BIT) & OUR_BIT) != 0;
}

void signals_expose_mask(void)
{
    if (job_blocks_ours())
        set_blocked(SIG_BLOCK, OUR_BIT);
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
        sample_take(context);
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
    bool was_blocked = job_blocks_ours(), named = set && sigismember(set, SAMPLE_SIGNAL) == 1;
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
    if (set && (was_blocked || named))
        this_thread.blocked_with = this_thread.signal_blocked ? set_blocked(SIG_BLOCK, 0) : 0;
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

/* Behind a handler's mask, our signal would charge all of the handler's time to what it had
 * interrupted. A handler on a signal stack keeps its mask, since ours may not fit on top. */
static int set_other_action(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction opened;
    bool opens = agent.active && action && is_handler(action->sa_handler) &&
                 !(action->sa_flags & SA_ONSTACK) && sigismember(&action->sa_mask, SAMPLE_SIGNAL);
    if (opens) {
        opened = *action;
        sigdelset(&opened.sa_mask, SAMPLE_SIGNAL);
    }
    if (real_sigaction(number, opens ? &opened : action, old) != 0)
        return -1;
    if (old && masks_ours[number] && is_handler(old->sa_handler))
        sigaddset(&old->sa_mask, SAMPLE_SIGNAL);
    if (action && (opens || masks_ours[number]) &&
        raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) == agent.pid)
        masks_ours[number] = opens;
    return 0;
}

static void restore_handlers_masks(void)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++) {
        if (!atomic_exchange(&masks_ours[number], false) || real_sigaction(number, NULL, &action))
            continue;
        sigaddset(&action.sa_mask, SAMPLE_SIGNAL);
        real_sigaction(number, &action, NULL);
    }
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number != SAMPLE_SIGNAL)
        return set_other_action(number, action, old);
    bool claims = action && is_handler(action->sa_handler);
    if (claims)
        agent_stand_down(STOOD_DOWN_SIGNAL);
    if (claims || !agent.active)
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
    if (number > 0 && number < NSIG)
        masks_ours[number] = false;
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
    restore_handlers_masks();
    signals_expose_mask();
}
