/* Stands down before the job installs a seccomp filter, which may forbid our calls on pain of
 * death. */
#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "unwind/agent/agent.h"

static long checked_call(long number, const long values[6])
{
    bool installs = number == SYS_seccomp ? values[0] == SECCOMP_SET_MODE_STRICT ||
                                                (values[0] == SECCOMP_SET_MODE_FILTER && values[2])
                                          : number == SYS_prctl && (int)values[0] == PR_SET_SECCOMP;
    if (installs)
        agent_stand_down(STOOD_DOWN_SECCOMP);
    long result =
        raw_call(number, values[0], values[1], values[2], values[3], values[4], values[5]);
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

EXPORTED int prctl(int option, ...)
{
    long values[6] = {option};
    va_list list;
    va_start(list, option);
    for (int i = 1; i < 5; i++)
        values[i] = va_arg(list, long);
    va_end(list);
    return (int)checked_call(SYS_prctl, values);
}

EXPORTED long syscall(long number, ...)
{
    long values[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        values[i] = va_arg(list, long);
    va_end(list);
    return checked_call(number, values);
}
