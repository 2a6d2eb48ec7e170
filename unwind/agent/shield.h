/* For kernels that send a CPU timer's signal straight from the tick, and so can break the call that
 * a thread has just entered. The shield blocks our signal for the length of each such call. A
 * sample that fell due meanwhile is taken as the shield is lowered, and is charged to the call.
 *
 * The real mask alone says that the shield is up, so nothing needs undoing when a handler jumps out
 * of a call: masks.c opens the mask for every handler, and hides the shield from the job.
 *
 * Only the second build of the agent, which has shield_exports.c, ever raises it. */
#pragma once

#include "proc/base/call_numbers.h"
#include "unwind/agent/agent.h"

/* Numbers that older headers lack, and that are the same on every machine. */
enum { CALL_IO_URING_ENTER = 426, CALL_EPOLL_PWAIT2 = 441 };

/* Every function that is shielded takes at most seven integers or pointers, and returns one. */
enum { SHIELDED_ARGUMENTS = 7 };
typedef long shielded_function(long, long, long, long, long, long, long);

struct shielded_call {
    shielded_function *function;
    long arguments[SHIELDED_ARGUMENTS];
};

/* shield.c */
/* Whether a timer may signal this thread. If not, make the call plainly. */
bool shield_is_needed(void);
long shield_call_plainly(const struct shielded_call *call);
long shield_call(const struct shielded_call *call);
/* For a call that replaces the mask while it waits. `mask` holds the address of that mask, or 0,
 * and is among the call's arguments or in a structure that they point to. */
long shield_call_with_mask(const struct shielded_call *call, long *mask);
/* For a call that takes pending signals. `arguments` are those among the call's that are as
 * sigtimedwait's. */
long shield_signal_wait(const struct shielded_call *call, long *arguments);
/* For a call whose child would keep our mask: the timer is stopped instead. */
void shield_pause(void);
void shield_resume(const void *function);
/* Call it before the job makes a signalfd, from which it could read our signal. */
void shield_before_signal_descriptor(const sigset_t *mask);

/* shield_system_calls.c. For libc's `syscall`, whose first argument is the number. */
long shield_system_call(struct shielded_call *call);
