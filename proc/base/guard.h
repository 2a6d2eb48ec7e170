/* Calls that may crash, hang or run out of memory, as libraries do on damaged files, and that
 * return all the same. The program's handler of faults decides when to leave one. What the call had
 * allocated is lost, and its caller must distrust whatever it was working on. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Timers send it, with SI_TIMER. It is one that the handler of faults takes anyway. */
#define GUARD_SIGNAL SIGFPE

enum guard_outcome { GUARD_RETURNED, GUARD_CRASHED, GUARD_STUCK, GUARD_NO_MEMORY };

enum guard_outcome guard_call(void (*work)(void *), void *argument);

/* Limits each guarded call of this thread's. One is left within half as long again. 0 is no limit.
 * It does nothing a second time, or before `guard_enable`. */
void guard_watch_thread(double cpu_limit_s, double wall_limit_s);
void guard_unwatch_thread(void);
/* No thread is watched from now on, as where a seccomp filter kills for making a timer. */
void guard_forgo_timers(void);

/* The rest is for the handler of faults, and safe there. */
void guard_enable(void);
bool guard_is_active(void);
/* Takes a timer's signal. Returns whether the call is to be left now. At a `bad_moment` it asks for
 * another signal soon instead, though not for ever. */
bool guard_is_overdue(const siginfo_t *info, bool bad_moment);
_Noreturn void guard_leave(enum guard_outcome outcome);
