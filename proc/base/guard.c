#include "proc/base/guard.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proc/base/clock.h"

/* Ticks are counted, and no clock is read, so a call costs nothing and being stopped is no hang. */
enum { TICKS_PER_LIMIT = 2 };
/* A loop that only allocates and frees is at a bad moment 96 times in 100. */
enum { BAD_MOMENT_LIMIT = 1000 };
#define RETRY_S 0.001

struct watch {
    bool is_set;
    int timer;
    double period_s;
    unsigned long call; /* that the last tick fell in */
    unsigned ticks;     /* in that call */
};

static atomic_bool enabled, forgoes_timers;
static _Thread_local sigjmp_buf *volatile way_out;
static _Thread_local volatile unsigned long calls;
static _Thread_local volatile enum guard_outcome left_for;
static _Thread_local bool is_watched;
static _Thread_local struct watch cpu_watch, wall_watch;

enum guard_outcome guard_call(void (*work)(void *), void *argument)
{
    sigjmp_buf here, *outer = way_out;
    if (sigsetjmp(here, 0)) {
        way_out = outer;
        return left_for;
    }
    calls++;
    way_out = &here;
    work(argument);
    way_out = outer;
    return GUARD_RETURNED;
}

static void arm(const struct watch *watch, double first_s)
{
    struct itimerspec times = {clock_timespec(watch->period_s), clock_timespec(first_s)};
    syscall(SYS_timer_settime, watch->timer, 0, &times, NULL);
}

/* By system call, since an older C library has these functions in a library of their own. */
static void start_watch(struct watch *watch, clockid_t clock, double limit_s)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = GUARD_SIGNAL,
                             .sigev_value.sival_ptr = watch};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    watch->period_s = limit_s / TICKS_PER_LIMIT;
    watch->is_set = limit_s > 0 && syscall(SYS_timer_create, clock, &event, &watch->timer) == 0;
    if (watch->is_set)
        arm(watch, watch->period_s);
}

static void stop_watch(struct watch *watch)
{
    if (watch->is_set)
        syscall(SYS_timer_delete, watch->timer);
    watch->is_set = false;
}

void guard_forgo_timers(void)
{
    forgoes_timers = true;
}

void guard_watch_thread(double cpu_limit_s, double wall_limit_s)
{
    if (is_watched || !enabled || forgoes_timers)
        return;
    is_watched = true;
    start_watch(&cpu_watch, CLOCK_THREAD_CPUTIME_ID, cpu_limit_s);
    start_watch(&wall_watch, CLOCK_MONOTONIC, wall_limit_s);
}

void guard_unwatch_thread(void)
{
    stop_watch(&cpu_watch);
    stop_watch(&wall_watch);
    is_watched = false;
}

void guard_enable(void)
{
    enabled = true;
}

bool guard_is_active(void)
{
    return way_out != NULL;
}

bool guard_is_overdue(const siginfo_t *info, bool bad_moment)
{
    if (!way_out)
        return false;
    struct watch *watch = info->si_value.sival_ptr == &cpu_watch ? &cpu_watch : &wall_watch;
    watch->ticks = watch->call == calls ? watch->ticks + 1 : 0;
    watch->call = calls;
    if (watch->ticks < TICKS_PER_LIMIT)
        return false;
    if (!bad_moment || watch->ticks > BAD_MOMENT_LIMIT)
        return true;
    arm(watch, RETRY_S);
    return false;
}

void guard_leave(enum guard_outcome outcome)
{
    left_for = outcome;
    siglongjmp(*way_out, 1);
}
