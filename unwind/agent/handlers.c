/* Runs the job's handlers where they would have run without us.
 *
 * The kernel knows only our signal stack, and puts there the frame of an SA_ONSTACK handler, and of
 * any that comes together with one. A wrapper moves each such frame to the job's signal stack or to
 * the interrupted stack, and jumps to the handler. It leaves no frame of its own, and our stack is
 * then free for samples. */
#include <errno.h>

#include "unwind/agent/agent.h"

static _Atomic sighandler_t moved[NSIG];
static atomic_bool wants_signal_stack[NSIG];

struct delivery {
    intptr_t shift; /* of the frame */
    sighandler_t handler;
};

struct delivery handlers_deliver(int number, uintptr_t frame, uintptr_t evidence);
ARCH_SIGNAL_WRAPPER(handlers_wrapper, handlers_deliver);

sighandler_t handlers_moved(int number)
{
    return moved[number];
}

bool handlers_is_wrapper(sighandler_t handler)
{
    return handler == handlers_wrapper;
}

sighandler_t handlers_wrap(int number, const struct sigaction *action)
{
    wants_signal_stack[number] = action->sa_flags & SA_ONSTACK;
    if (!handlers_is_wrapper(action->sa_handler))
        moved[number] = action->sa_handler;
    return handlers_wrapper;
}

/* Of signals that are pending together, the kernel stacks all the frames before any wrapper runs.
 * The one beneath must leave our stack first. */
static void
deliver_beneath(ucontext_t *context) /* NOLINT(misc-no-recursion): once for each signal */
{
    if (arch_instruction(context) != (uintptr_t)handlers_wrapper)
        return;
    masks_reopen_saved(&context->uc_sigmask);
    struct delivery delivery = handlers_deliver(
        arch_handler_signal(context), arch_stack_pointer(context), arch_handler_evidence(context));
    arch_redirect_handler_call(context, delivery.shift, (uintptr_t)delivery.handler);
}

struct delivery handlers_deliver(int number, uintptr_t frame,
                                 uintptr_t evidence) /* NOLINT(misc-no-recursion) */
{
    struct delivery delivery = {0, moved[number]};
    stack_t ours = this_thread.own_stack, jobs = this_thread.signal_stack;
    ucontext_t *context = arch_signal_context(frame, evidence);
    /* A wait such as sigsuspend lends the handler a mask that we have not seen, and any
     * call may have the shield up. */
    if (context && (agent_is_shielded || arch_call_result(context) == -EINTR))
        masks_reopen();
    if (agent.handlers_stay_put || !context || !stack_holds(ours, frame))
        return delivery;
    uintptr_t interrupted = arch_stack_pointer(context);
    uintptr_t end = stack_holds(ours, interrupted) ? interrupted : stack_top(ours);
    deliver_beneath(context);
    interrupted = arch_stack_pointer(context);
    if (stack_holds(ours, interrupted))
        return delivery;
    bool switches = wants_signal_stack[number] && jobs.ss_size && !stack_holds(jobs, interrupted);
    uintptr_t top = switches ? stack_top(jobs) : interrupted - ARCH_RED_ZONE_BYTES;
    intptr_t shift = (intptr_t)((top - end) & ~(uintptr_t)(ARCH_SIGNAL_FRAME_ALIGNMENT - 1));
    if (stack_holds(jobs, top) && !stack_holds(jobs, frame + shift))
        return delivery;
    arch_shift_signal_frame(context, shift);
    arch_copy_bytes((void *)(frame + shift), (const void *)frame, end - frame);
    delivery.shift = shift;
    return delivery;
}
