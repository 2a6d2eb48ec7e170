/* The shield for calls that are made through libc's `syscall`, as libaio and Rust make some. */
#include <sched.h>

#include "unwind/agent/shield.h"

enum { IO_URING_EXTENDED_ARGUMENT = 1 << 3, IO_URING_REGISTERED_ARGUMENT = 1 << 6 };

static bool can_be_broken(long number)
{
    switch (number) {
#ifdef SYS_poll /* Newer machines have only the successors of these. */
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
    case SYS_pause:
#endif
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_copy_file_range:
    case SYS_getrandom:
    case SYS_fallocate:
    case SYS_ioctl:
        return true;
    default:
        return false;
    }
}

/* The argument points to a structure of that many words, of which the first points to a mask. */
static long call_with_inner_mask(struct shielded_call *call, long *argument, size_t words)
{
    long copy[3], given = *argument;
    if (!given)
        return shield_call(call);
    arch_copy_bytes(copy, (const void *)given, words * sizeof *copy);
    *argument = (long)copy;
    long result = shield_call_with_mask(call, copy);
    *argument = given;
    return result;
}

static long enter_io_uring(struct shielded_call *call, long *word)
{
    if (word[3] & IO_URING_REGISTERED_ARGUMENT)
        return shield_call(call);
    if (word[3] & IO_URING_EXTENDED_ARGUMENT)
        return call_with_inner_mask(call, &word[4], 3);
    return shield_call_with_mask(call, &word[4]);
}

long shield_system_call(struct shielded_call *call)
{
    long number = call->arguments[0], *word = call->arguments + 1;
    switch (number) {
    case SYS_rt_sigsuspend:
        return shield_call_with_mask(call, &word[0]);
    case SYS_ppoll:
        return shield_call_with_mask(call, &word[3]);
    case SYS_epoll_pwait:
    case CALL_EPOLL_PWAIT2:
        return shield_call_with_mask(call, &word[4]);
    case SYS_pselect6:
    case SYS_io_pgetevents:
        return call_with_inner_mask(call, &word[5], 2);
    case CALL_IO_URING_ENTER:
        return enter_io_uring(call, word);
    case SYS_rt_sigtimedwait:
        return shield_signal_wait(call, word);
    case SYS_futex: /* A wait with no time limit is restarted. */
        return word[3] ? shield_call(call) : shield_call_plainly(call);
    case SYS_clone: /* Only a child that goes on where its parent does can lower the shield. */
        return (word[0] & CLONE_VM) || word[1] ? shield_call_plainly(call) : shield_call(call);
    case SYS_signalfd4:
        shield_before_signal_descriptor((const sigset_t *)word[1]);
        return shield_call_plainly(call);
    default:
        return can_be_broken(number) ? shield_call(call) : shield_call_plainly(call);
    }
}
