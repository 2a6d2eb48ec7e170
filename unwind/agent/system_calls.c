/* The job may go round libc's functions with `syscall`, as libseccomp does. The calls that concern
 * us are sent where those functions would have gone. */
#include <errno.h>
#include <sys/resource.h>

#include "unwind/agent/shield.h"

/* Never looked up from here: an allocator may call this while dlsym is allocating. */
static NEXT_FUNCTION(next_syscall, syscall);

long as_libc_result(long result)
{
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

long system_calls_make(long number, long a, long b, long c, long d, long e, long f)
{
    shielded_function *next = next_syscall.address;
    if (!next)
        return as_libc_result(raw_call(number, a, b, c, d, e, f));
    if (shield_is_needed())
        return shield_system_call(&(struct shielded_call){next, {number, a, b, c, d, e, f}});
    return next(number, a, b, c, d, e, f);
}

static bool sets_limit(long number, long third)
{
    return number == SYS_setrlimit || (number == SYS_prlimit64 && third);
}

INTERPOSE(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
    if (number == SYS_sigaltstack)
        return as_libc_result(signal_stack_system_call((const stack_t *)a, (stack_t *)b));
    if (number == SYS_rt_sigprocmask && d == sizeof(uint64_t) &&
        ((int)a == SIG_BLOCK || (int)a == SIG_UNBLOCK || (int)a == SIG_SETMASK))
        return as_libc_result(masks_system_call((int)a, (const uint64_t *)b, (uint64_t *)c));
    if (sets_limit(number, c))
        return limits_after_change((int)as_libc_result(raw_call(number, a, b, c, d, e, f)));
    if (number == SYS_rt_sigaction && (int)a == SAMPLE_SIGNAL)
        agent_stand_down(STOOD_DOWN_SIGNAL);
    if (number == SYS_seccomp || number == SYS_prctl)
        seccomp_before_call(number, a, b, c);
    long result = system_calls_make(number, a, b, c, d, e, f);
    files_after_system_call(number, a, b);
    return result;
}

INTERPOSE(int, prctl, (int option, long a, long b, long c, long d))
{
    seccomp_before_call(SYS_prctl, option, a, b);
    return (int)as_libc_result(raw_call(SYS_prctl, option, a, b, c, d, 0));
}
