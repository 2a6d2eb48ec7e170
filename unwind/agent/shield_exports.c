/* The functions of libc that a signal can break although its handler has SA_RESTART: by signal(7),
 * and by where the kernel looks for a pending signal. libc's calls of its own functions bypass us,
 * so each name is here: the fortified ones, the aliases, and those that wait on their caller's
 * behalf. The rest of libc goes on after EINTR and after a short count, or is restarted.
 *
 * Reads and writes are in file_calls.c. On a 64-bit machine none has a time64 name, nor versions
 * that differ. */
#include <dlfcn.h>
#include <errno.h>

#include "unwind/agent/shield.h"

#define ARGUMENTS a, b, c, d, e, f, g
#define PARAMETERS (long a, long b, long c, long d, long e, long f, long g)

enum { NO_MASK = -1 };

USE_FIRST_VERSION(dlopen);

bool agent_is_shielded = true;

/* A job that looks for a system call that its libc is too old for will find ours. */
static long unimplemented(void)
{
    return as_libc_result(-ENOSYS);
}

static shielded_function *find(struct next_function *next)
{
    void *address = next_find(next);
    return address ? address : (void *)unimplemented;
}

static long pass_on(shielded_function *function, int mask_index, struct shielded_call call)
{
    call.function = function;
    if (!shield_is_needed())
        return shield_call_plainly(&call);
    return mask_index == NO_MASK ? shield_call(&call)
                                 : shield_call_with_mask(&call, &call.arguments[mask_index]);
}

#define SHIELDED_WITH_MASK(name, mask_index)                                                \
    INTERPOSE(long, name, PARAMETERS)                                                       \
    {                                                                                       \
        static NEXT_FUNCTION(next, name);                                                   \
        return pass_on(find(&next), mask_index, (struct shielded_call){NULL, {ARGUMENTS}}); \
    }
#define SHIELDED(name) SHIELDED_WITH_MASK(name, NO_MASK)

/* For those that an allocator may call before we have started, when dlsym could not allocate, or
 * that a job may find in us although its libc lacks them. They are then made as system calls. */
#define SHIELDED_OR_DIRECT(name, number)                                                  \
    INTERPOSE(long, name, PARAMETERS)                                                     \
    {                                                                                     \
        static NEXT_FUNCTION(next, name);                                                 \
        if (!next.address)                                                                \
            return system_calls_make(number, a, b, c, d, e, f);                           \
        return pass_on(next.address, NO_MASK, (struct shielded_call){NULL, {ARGUMENTS}}); \
    }

// clang-format off
/* Never restarted. */
SHIELDED(poll) SHIELDED(__poll) SHIELDED(__poll_chk) SHIELDED(select) SHIELDED(__select)
SHIELDED(epoll_wait) SHIELDED(pause)
SHIELDED(nanosleep) SHIELDED(__nanosleep) SHIELDED(clock_nanosleep) SHIELDED(usleep) SHIELDED(sleep)
SHIELDED(msgrcv) SHIELDED(msgsnd) SHIELDED(semop) SHIELDED(semtimedop)
SHIELDED_WITH_MASK(ppoll, 3) SHIELDED_WITH_MASK(__ppoll_chk, 3) SHIELDED_WITH_MASK(pselect, 5)
SHIELDED_WITH_MASK(epoll_pwait, 4) SHIELDED_WITH_MASK(epoll_pwait2, 4)
SHIELDED_WITH_MASK(sigsuspend, 0) SHIELDED_WITH_MASK(__sigsuspend, 0)

/* Not restarted when they have a time limit. */
SHIELDED(sem_timedwait) SHIELDED(aio_suspend) SHIELDED(aio_suspend64)

/* Not restarted on a socket with a timeout, and cut short once they have moved any data. */
SHIELDED(accept) SHIELDED(accept4) SHIELDED(connect) SHIELDED(__connect)
SHIELDED(recv) SHIELDED(__recv_chk) SHIELDED(recvfrom) SHIELDED(__recvfrom_chk) SHIELDED(recvmsg)
SHIELDED(recvmmsg)
SHIELDED(send) SHIELDED(__send) SHIELDED(sendto) SHIELDED(sendmsg) SHIELDED(sendmmsg)
SHIELDED(splice) SHIELDED(tee) SHIELDED(vmsplice)
SHIELDED_OR_DIRECT(getrandom, SYS_getrandom)

/* tmpfs, terminals and other drivers answer a pending signal with EINTR. */
SHIELDED(fallocate) SHIELDED(fallocate64) SHIELDED(posix_fallocate) SHIELDED(posix_fallocate64)
SHIELDED(ioctl) SHIELDED(tcdrain) SHIELDED(tcsendbreak)

/* This builds its mask from the present one, in which the shield is up. */
SHIELDED(__xpg_sigpause)

/* BSD's form, whose mask holds the first 32 signals. */
INTERPOSE(int, sigpause, (int mask))
{
    sigset_t set = {{(unsigned)mask}};
    return (int)interposed___sigsuspend((long)&set, 0, 0, 0, 0, 0, 0);
}
// clang-format on

INTERPOSE(int, __sigpause, (int signal_or_mask, int is_signal))
{
    return is_signal ? (int)interposed___xpg_sigpause(signal_or_mask, 0, 0, 0, 0, 0, 0)
                     : interposed_sigpause(signal_or_mask);
}

/* No caller of these two expects ENOSYS. They have no default version, so that a job that asks
 * whether its libc has them does not find ours. */
static long shielded_thrd_sleep PARAMETERS
{
    static NEXT_FUNCTION(next, thrd_sleep);
    return pass_on(find(&next), NO_MASK, (struct shielded_call){NULL, {ARGUMENTS}});
}
EXPORT_VERSION(shielded_thrd_sleep, thrd_sleep, "thrd_sleep@GLIBC_2.28");

static long shielded_sem_clockwait PARAMETERS
{
    static NEXT_FUNCTION(next, sem_clockwait);
    return pass_on(find(&next), NO_MASK, (struct shielded_call){NULL, {ARGUMENTS}});
}
EXPORT_VERSION(shielded_sem_clockwait, old_sem_clockwait, "sem_clockwait@GLIBC_2.30");
EXPORT_VERSION(shielded_sem_clockwait, sem_clockwait, "sem_clockwait@GLIBC_2.34");

/* Before glibc 2.34 it is in a library that few jobs have, and that may be loaded later. */
INTERPOSE(long, gai_suspend, PARAMETERS)
{
    static NEXT_FUNCTION(next, gai_suspend);
    void *library = next_find(&next) ? NULL : dlopen("libanl.so.1", RTLD_LAZY);
    if (library)
        next.address = dlsym(library, next.name);
    return pass_on(find(&next), NO_MASK, (struct shielded_call){NULL, {ARGUMENTS}});
}

EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *limit)
{
    struct shielded_call call = {(void *)NEXT(sigtimedwait), {(long)set, (long)info, (long)limit}};
    return (int)(shield_is_needed() ? shield_signal_wait(&call, call.arguments)
                                    : shield_call_plainly(&call));
}

EXPORTED int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    struct shielded_call call = {(void *)NEXT(sigwaitinfo), {(long)set, (long)info}};
    return (int)(shield_is_needed() ? shield_signal_wait(&call, call.arguments)
                                    : shield_call_plainly(&call));
}

/* It goes on after EINTR by itself, but does not say who sent the signal. */
EXPORTED int sigwait(const sigset_t *set, int *number)
{
    if (!shield_is_needed() || !sigismember(set, SAMPLE_SIGNAL))
        return NEXT(sigwait)(set, number);
    int taken;
    do
        taken = sigwaitinfo(set, NULL);
    while (taken < 0 && errno == EINTR);
    if (taken < 0)
        return errno;
    *number = taken;
    return 0;
}

INTERPOSE(int, signalfd, (int descriptor, const sigset_t *mask, int flags))
{
    shield_before_signal_descriptor(mask);
    return NEXT_AS(interposed_signalfd, signalfd)(descriptor, mask, flags);
}
