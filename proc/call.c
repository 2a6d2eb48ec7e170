#include "proc/call.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "proc/base/call_numbers.h"
#include "proc/base/text.h"
#include "proc/base/units.h"
#include "proc/parse.h"

enum rule {
    UNKNOWN,
    BY_DESCRIPTOR, /* the first argument */
    BY_PATH,
    BY_PATH_AT, /* a directory's descriptor, and then a path */
    POLL,       /* only a sleep if the second argument, a count, is 0 */
    SELECT,     /* the same, with the first */
    SIGNAL,
    FILES,
    SOCKET, /* the first argument */
    EPOLL,
    MESSAGES,
    LOCK,
    SLEEP,
    CHILD,
};

/* Numbers that older headers lack. */
enum { CLONE3 = 435, OPENAT2 = 437, FACCESSAT2 = 439, EPOLL_PWAIT2 = 441, FUTEX_WAITV = 449 };

static const struct {
    enum rule rule;
    short calls[24]; /* each plus one */
} rules[] = {
#define N(name) (SYS_##name + 1)
    {BY_DESCRIPTOR,
     {N(read),       N(write),           N(pread64),   N(pwrite64),        N(readv),
      N(writev),     N(preadv),          N(pwritev),   N(preadv2),         N(pwritev2),
      N(fsync),      N(fdatasync),       N(close),     N(lseek),           N(fstat),
      N(getdents64), N(ftruncate),       N(fallocate), N(sync_file_range), N(sendfile),
      N(splice),     N(copy_file_range), N(ioctl),     N(fadvise64)}},
    {BY_DESCRIPTOR,
     {N(fchmod), N(fchown), N(fstatfs), N(fgetxattr), N(fsetxattr), N(syncfs), N(readahead),
      N(fchdir), N(flistxattr), N(fremovexattr)}},
    {BY_PATH,
     {N(truncate), N(statfs), N(chdir), N(getxattr), N(lgetxattr), N(execve), N(setxattr),
      N(lsetxattr), N(listxattr), N(llistxattr), N(removexattr), N(lremovexattr)}},
    {BY_PATH_AT,
     {N(openat), N(newfstatat), N(statx), N(faccessat), N(unlinkat), N(renameat), N(renameat2),
      N(mkdirat), N(readlinkat), N(fchmodat), N(fchownat), N(linkat), N(utimensat), N(mknodat),
      N(execveat), OPENAT2 + 1, FACCESSAT2 + 1}},
    {POLL, {N(ppoll)}},
    {SELECT, {N(pselect6)}},
    {SIGNAL, {N(rt_sigsuspend), N(rt_sigtimedwait)}},
    {FILES, {N(sync), N(msync), N(symlinkat), N(io_getevents), N(io_submit)}},
    {SOCKET,
     {N(accept), N(accept4), N(connect), N(recvfrom), N(recvmsg), N(recvmmsg), N(sendto),
      N(sendmsg), N(sendmmsg)}},
    {EPOLL, {N(epoll_pwait), EPOLL_PWAIT2 + 1}},
    {MESSAGES, {N(msgrcv), N(mq_timedreceive)}},
    /* The calls that map memory wait for the lock on the address space. */
    {LOCK,
     {N(futex), FUTEX_WAITV + 1, N(semop), N(semtimedop), N(flock), N(fcntl), N(mmap), N(munmap),
      N(mprotect), N(mremap), N(madvise), N(brk)}},
    {SLEEP, {N(nanosleep), N(clock_nanosleep)}},
    {CHILD, {N(wait4), N(waitid), N(clone), CLONE3 + 1}},
#ifdef SYS_open /* Newer architectures have only the successors of these. */
    {BY_PATH,
     {N(open), N(creat), N(stat), N(lstat), N(access), N(unlink), N(rename), N(mkdir), N(rmdir),
      N(readlink), N(chmod), N(chown), N(link), N(lchown), N(utime), N(utimes), N(mknod)}},
    {POLL, {N(poll)}},
    {SELECT, {N(select)}},
    {SIGNAL, {N(pause)}},
    {FILES, {N(symlink)}},
    {EPOLL, {N(epoll_wait)}},
    {CHILD, {N(vfork)}},
#endif
};

static enum rule rule_for(long number)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        for (size_t k = 0; k < COUNT_OF(rules->calls) && rules[i].calls[k]; k++)
            if (rules[i].calls[k] == number + 1)
                return rules[i].rule;
    return UNKNOWN;
}

int call_read(struct procfs *fs, struct task_id task, struct kept_file *kept,
              struct blocked_call *out)
{
    int code = procfs_read(fs, task, "syscall", kept);
    *out = (struct blocked_call){.running = !code && text_after(fs->text.data, "running")};
    if (code || out->running)
        return code;
    char *next;
    out->number = strtol(fs->text.data, &next, 10);
    for (size_t i = 0; out->number >= 0 && i < COUNT_OF(out->arguments); i++)
        out->arguments[i] = strtoull(next, &next, 16);
    out->stack_pointer = strtoull(next, &next, 16);
    out->instruction = strtoull(next, &next, 16);
    return out->stack_pointer ? 0 : ESRCH;
}

enum channel { CHANNEL_UNCLEAR, CHANNEL_FILE_SYSTEM, CHANNEL_ORDINARY };

/* By the kernel function that the thread sleeps in. Many kernels name none, or only its caller. */
static enum channel read_channel(struct procfs *fs, struct task_id task)
{
    /* Lustre's layers, NFS and its transport, and FUSE. */
    static const char *const file_systems[] = {"ptlrpc_",
                                               "ldlm_",
                                               "cl_sync_io",
                                               "osc_",
                                               "mdc_",
                                               "obd_",
                                               "ll_",
                                               "lov_",
                                               "vvp_",
                                               "nfs",
                                               "rpc_wait",
                                               "fuse_get_req",
                                               "request_wait_answer"};
    static const char *const ordinary[] = {
        "futex",      "nanosleep", "poll", "select",     "do_wait",          "sigtimedwait",
        "sigsuspend", "pause",     "pipe", "fifo",       "wait_for_partner", "unix_",
        "sk_wait",    "accept",    "tty",  "read_events"};
    if (procfs_read(fs, task, "wchan", NULL) != 0)
        return CHANNEL_UNCLEAR;
    for (size_t i = 0; i < COUNT_OF(file_systems); i++)
        if (text_after(fs->text.data, file_systems[i]))
            return CHANNEL_FILE_SYSTEM;
    for (size_t i = 0; i < COUNT_OF(ordinary); i++)
        if (strstr(fs->text.data, ordinary[i]))
            return CHANNEL_ORDINARY;
    return CHANNEL_UNCLEAR;
}

/* A 32-bit program's calls have other numbers. */
static enum rule rule_of(const struct blocked_call *call)
{
    return call->stack_pointer > UINT32_MAX ? rule_for(call->number) : UNKNOWN;
}

static bool is_stored_file(struct procfs *fs, pid_t tid, int descriptor)
{
    struct short_text link = short_text_format("fd/%d", descriptor);
    if (procfs_read_link(fs, tid, link.text) != 0)
        return false;
    const char *path = fs->text.data;
    if (*path != '/' || text_after(path, "/proc/") || text_after(path, "/sys/"))
        return false;
    mode_t type = procfs_link_type(fs, tid, link.text);
    return S_ISREG(type) || S_ISDIR(type);
}

bool call_is_stalled(struct procfs *fs, struct task_id task, char state)
{
    /* I is D without a share in the load average. */
    if (state != 'S')
        return state == 'D' || state == 'I';
    enum channel channel = read_channel(fs, task);
    if (channel != CHANNEL_UNCLEAR)
        return channel == CHANNEL_FILE_SYSTEM;
    struct blocked_call call;
    if (call_read(fs, task, NULL, &call) != 0 || call.running)
        return false;
    if (call.number < 0)
        return true;
    enum rule rule = rule_of(&call);
    if (rule == BY_DESCRIPTOR)
        return is_stored_file(fs, task.tid, (int)call.arguments[0]);
    /* A thread that had not yet left its core's queue showed no function. By now it has. */
    if (rule == BY_PATH || rule == BY_PATH_AT)
        return read_channel(fs, task) != CHANNEL_ORDINARY;
    /* A server's threads wait in io_getevents even when nothing has been asked for. */
    return rule == FILES && call.number != SYS_io_getevents;
}

/* For calls such as mmap and fcntl, which as a rule wait for something else. */
static enum activity file_or(enum activity usual, struct procfs *fs, struct task_id task,
                             const struct blocked_call *call)
{
    bool is_file = call->number != SYS_futex && read_channel(fs, task) == CHANNEL_FILE_SYSTEM;
    return is_file ? ACTIVITY_FILE : usual;
}

/* By the thread's id, which still serves when the first thread has ended. */
static enum activity by_descriptor(struct procfs *fs, pid_t tid, int descriptor,
                                   struct buffer *path)
{
    struct short_text link =
        descriptor == AT_FDCWD ? short_text_format("cwd") : short_text_format("fd/%d", descriptor);
    mode_t type = procfs_link_type(fs, tid, link.text);
    if (!S_ISREG(type) && !S_ISDIR(type) && !S_ISBLK(type))
        return type == (mode_t)-1 ? ACTIVITY_OTHER : ACTIVITY_PIPE;
    if (procfs_read_link(fs, tid, link.text) != 0)
        return ACTIVITY_FILE;
    if (*fs->text.data != '/')
        return ACTIVITY_PIPE;
    buffer_add_text(path, fs->text.data);
    return ACTIVITY_FILE;
}

static enum activity by_path(struct procfs *fs, struct task_id task, int directory,
                             uint64_t address, struct buffer *path)
{
    /* Looking at the file itself could hang, as the thread does. */
    if (procfs_read(fs, task, "wchan", NULL) == 0 &&
        text_in_list(fs->text.data, "wait_for_partner fifo_open pipe_wait"))
        return ACTIVITY_PIPE;
    char name[PATH_MAX];
    ssize_t length = procfs_read_memory(fs, task.tid, address, name, sizeof name);
    if (length <= 0 || !memchr(name, '\0', (size_t)length))
        return ACTIVITY_FILE;
    if (*name != '/')
        by_descriptor(fs, task.tid, directory, path);
    buffer_format(path, "%s%s", path->length && *name ? "/" : "", name);
    return ACTIVITY_FILE;
}

enum activity call_classify(struct procfs *fs, struct task_id task, const struct blocked_call *call,
                            struct buffer *path)
{
    const uint64_t *arguments = call->arguments;
    struct process_stat stat;
    buffer_truncate(path, 0);
    /* Outside any call, a thread waits for a page or has been stopped. */
    if (call->number < 0) {
        bool is_asleep = read_stat(fs, task, NULL, &stat) == 0 && strchr("DSI", stat.state);
        return is_asleep ? ACTIVITY_FAULT : ACTIVITY_OTHER;
    }
    switch (rule_of(call)) {
    case BY_DESCRIPTOR:
        return by_descriptor(fs, task.tid, (int)arguments[0], path);
    case BY_PATH:
        return by_path(fs, task, AT_FDCWD, arguments[0], path);
    case BY_PATH_AT:
        return by_path(fs, task, (int)arguments[0], arguments[1], path);
    case POLL:
        return (uint32_t)arguments[1] ? ACTIVITY_PIPE : ACTIVITY_SLEEP;
    case SELECT:
        return (uint32_t)arguments[0] ? ACTIVITY_PIPE : ACTIVITY_SLEEP;
    case SIGNAL:
        /* That is how shells and `timeout` wait. */
        return procfs_read(fs, task, "children", NULL) == 0 && fs->text.length ? ACTIVITY_CHILD
                                                                               : ACTIVITY_SLEEP;
    case FILES:
        return ACTIVITY_FILE;
    case SOCKET:
    case EPOLL:
    case MESSAGES:
        return ACTIVITY_PIPE;
    case LOCK:
        return file_or(ACTIVITY_LOCK, fs, task, call);
    case SLEEP:
        return ACTIVITY_SLEEP;
    case CHILD:
        return ACTIVITY_CHILD;
    default:
        return file_or(ACTIVITY_OTHER, fs, task, call);
    }
}

static size_t polled(struct procfs *fs, pid_t tid, const uint64_t *arguments, int *out)
{
    struct pollfd asked[CALL_MOST_DESCRIPTORS];
    size_t wanted = (uint32_t)arguments[1], count = 0;
    if (wanted > COUNT_OF(asked))
        wanted = COUNT_OF(asked);
    ssize_t bytes = procfs_read_memory(fs, tid, arguments[0], asked, wanted * sizeof *asked);
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *asked; i++)
        if (asked[i].fd >= 0)
            out[count++] = asked[i].fd;
    return count;
}

static size_t selected(struct procfs *fs, pid_t tid, const uint64_t *arguments, int *out)
{
    uint8_t reading[128] = {0}, writing[sizeof reading] = {0};
    size_t limit = (uint32_t)arguments[0], count = 0;
    if (limit > 8 * sizeof reading)
        limit = 8 * sizeof reading;
    if (arguments[1])
        procfs_read_memory(fs, tid, arguments[1], reading, (limit + 7) / 8);
    if (arguments[2])
        procfs_read_memory(fs, tid, arguments[2], writing, (limit + 7) / 8);
    for (size_t bit = 0; bit < limit && count < CALL_MOST_DESCRIPTORS; bit++)
        if ((reading[bit / 8] | writing[bit / 8]) >> bit % 8 & 1)
            out[count++] = (int)bit;
    return count;
}

static size_t watched_by(struct procfs *fs, pid_t tid, int epoll, int *out)
{
    size_t count = 0;
    if (procfs_read(fs, whole_process(tid), short_text_format("fdinfo/%d", epoll).text, NULL))
        return 0;
    for (char *at = fs->text.data; count < CALL_MOST_DESCRIPTORS && (at = strstr(at, "tfd:"));)
        out[count++] = (int)strtol(at + strlen("tfd:"), &at, 10);
    return count;
}

size_t call_descriptors(struct procfs *fs, struct task_id task, const struct blocked_call *call,
                        int out[CALL_MOST_DESCRIPTORS])
{
    switch (rule_of(call)) {
    case BY_DESCRIPTOR:
    case SOCKET:
        *out = (int)call->arguments[0];
        return 1;
    case POLL:
        return polled(fs, task.tid, call->arguments, out);
    case SELECT:
        return selected(fs, task.tid, call->arguments, out);
    case EPOLL:
        return watched_by(fs, task.tid, (int)call->arguments[0], out);
    default:
        return 0;
    }
}
