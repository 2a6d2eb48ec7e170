/* Holds our signal while showing the job the actions that it set. If the job wants the signal for
 * itself, or wants it ignored, it gets that, and we stand down. */
#include <errno.h>
#include <ucontext.h>

#include "unwind/agent/agent.h"

/* Always the default, while we hold the signal. */
static struct sigaction shown_action;
/* The signals whose handlers the job believes to run with ours blocked. */
static atomic_bool masks_ours[NSIG];

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

/* A vfork child shares our variables with its parent, but not its actions. */
static bool may_keep_notes(void)
{
    return !agent.sandboxed && raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) == agent.pid;
}

/* Someone sent the job this signal while the job had it blocked, so it must stay pending. */
static void hand_back(const siginfo_t *info, ucontext_t *context)
{
    agent_stand_down(STOOD_DOWN_SIGNAL);
    sigaddset(&context->uc_sigmask, SAMPLE_SIGNAL);
    if (this_thread.room)
        context->uc_stack = this_thread.signal_stack;
    long pid = raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0), tid = raw_call(SYS_gettid, 0, 0, 0, 0, 0, 0);
    if (info->si_code == SI_TKILL)
        raw_call(SYS_rt_tgsigqueueinfo, pid, tid, SAMPLE_SIGNAL, (long)info, 0, 0);
    else if (raw_call(SYS_rt_sigqueueinfo, pid, SAMPLE_SIGNAL, (long)info, 0, 0, 0) != 0)
        raw_call(SYS_kill, pid, SAMPLE_SIGNAL, 0, 0, 0, 0);
}

bool signals_is_ours(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &agent;
}

static void on_signal(int number, siginfo_t *info, void *untyped)
{
    (void)number;
    ucontext_t *context = untyped;
    int saved = errno;
    if (signals_is_ours(info))
        sample_take(context);
    else if (this_thread.twin_stands_for_ours && sigismember(&context->uc_sigmask, TWIN_SIGNAL))
        hand_back(info, context);
    errno = saved;
}

static bool is_handler(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

/* Behind a handler's mask, our signal would charge all of the handler's time to what it had
 * interrupted. So it is opened, and the twin stands for it. */
static int set_any_action(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number <= 0 || number >= NSIG)
        return real_sigaction(number, action, old);
    bool handles = action && is_handler(action->sa_handler);
    bool names_ours = handles && sigismember(&action->sa_mask, SAMPLE_SIGNAL);
    if (names_ours && !sigismember(&action->sa_mask, TWIN_SIGNAL))
        agent_stand_down(STOOD_DOWN_SIGNAL);
    bool opens = names_ours && agent.active, was_open = masks_ours[number];
    bool moves = handles && agent.moves_handlers;
    sighandler_t moved = handlers_moved(number);
    struct sigaction changed;
    /* Having stood down, we may not know our pid, and our stack may still be the kernel's. */
    bool must_move = moves && !agent.active && (action->sa_flags & SA_ONSTACK);
    if (must_move || (action && (opens || moves || was_open) && may_keep_notes())) {
        changed = *action;
        if (opens)
            sigdelset(&changed.sa_mask, SAMPLE_SIGNAL);
        if (moves)
            changed.sa_handler = handlers_wrap(number, action);
        masks_ours[number] = opens;
        action = &changed;
    }
    if (real_sigaction(number, action, old) != 0) {
        masks_ours[number] = was_open;
        return -1;
    }
    if (old && was_open)
        sigaddset(&old->sa_mask, SAMPLE_SIGNAL);
    if (old && handlers_is_wrapper(old->sa_handler))
        old->sa_handler = moved;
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
    enum { GO_FLAGS = SA_ONSTACK | SA_SIGINFO | SA_RESTART };
    if (number != SAMPLE_SIGNAL)
        return set_any_action(number, action, old);
    bool claims = action && action->sa_handler != SIG_DFL;
    /* Go, which is known by this, asks the kernel itself for the signal stack and insists on it. */
    if (claims && (action->sa_flags & GO_FLAGS) == GO_FLAGS)
        agent.handlers_stay_put = true;
    if (claims)
        agent_stand_down(STOOD_DOWN_SIGNAL);
    if (claims || !agent.active)
        return set_any_action(number, action, old);
    struct sigaction previous = shown_action;
    if (action && may_keep_notes())
        shown_action = *action;
    if (old)
        *old = previous;
    return 0;
}

static void adopt_handler(int number)
{
    struct sigaction action;
    if (number != SAMPLE_SIGNAL && real_sigaction(number, NULL, &action) == 0 &&
        is_handler(action.sa_handler))
        set_any_action(number, &action, NULL);
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number,
                                sighandler_t handler)
{
    if (number <= 0 || number >= NSIG)
        return real(number, handler);
    if (number == SAMPLE_SIGNAL && handler != SIG_DFL)
        agent_stand_down(STOOD_DOWN_SIGNAL);
    if (number == SAMPLE_SIGNAL && handler == SIG_DFL && agent.active) {
        struct sigaction action = {.sa_handler = SIG_DFL, .sa_flags = SA_RESTART};
        sigaddset(&action.sa_mask, number);
        sigaction(number, &action, NULL);
        return SIG_DFL;
    }
    if (masks_ours[number] && handler != SIG_HOLD && may_keep_notes())
        masks_ours[number] = false;
    sighandler_t old = real(number, handler);
    old = handlers_is_wrapper(old) ? handlers_moved(number) : old;
    /* It is the wrapper that lowers the shield for a handler. */
    if (agent_is_shielded && agent.active && old != SIG_ERR && handler != SIG_HOLD)
        adopt_handler(number);
    return old;
}

/* libc's other ways to set a handler, none of which goes through sigaction's symbol. */
#define HANDLER_SETTER(name)                                          \
    INTERPOSE(sighandler_t, name, (int number, sighandler_t handler)) \
    {                                                                 \
        return set_handler(NEXT_AS(signal, name), number, handler);   \
    }

HANDLER_SETTER(signal)
HANDLER_SETTER(bsd_signal)
HANDLER_SETTER(ssignal)
HANDLER_SETTER(sysv_signal)
HANDLER_SETTER(__sysv_signal)
HANDLER_SETTER(sigset)

INTERPOSE(int, sigignore, (int number))
{
    return sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

bool signals_take(void)
{
    if (real_sigaction(SAMPLE_SIGNAL, NULL, &shown_action) != 0 ||
        shown_action.sa_handler != SIG_DFL)
        return false;
    /* With all else blocked, no handler of the job's can run on top of ours and never return. */
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    return real_sigaction(SAMPLE_SIGNAL, &action, NULL) == 0;
}

void signals_adopt_handlers(void)
{
    agent.moves_handlers = true;
    for (int number = 1; number < 32; number++)
        adopt_handler(number);
}

void signals_give_back(void)
{
    /* This action ignores the signal, and so also discards any of ours that is still pending. */
    real_sigaction(SAMPLE_SIGNAL, &shown_action, NULL);
    restore_handlers_masks();
    masks_expose();
    signal_stack_give_back();
}
