/* Tells the sampler what a program has used as it ends, since a brief one is gone before any
 * sample. No process sees its own exit, or its death by a signal, so its parent reports too, from
 * what the kernel says at reaping. All of this may run in a signal handler. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unwind/agent/agent.h"

enum { TEXT_BYTES = 4096 };

/* The child of a vfork or a bare clone has our variables, but is another process. */
static bool may_report(void)
{
    return agent.active && !agent.ring->closed &&
           raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) == agent.pid;
}

static size_t read_file(const char *path, char *out, size_t room)
{
    long descriptor = raw_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (descriptor < 0)
        return 0;
    long length = raw_call(SYS_read, descriptor, (long)out, (long)room, 0, 0, 0);
    raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
    return length > 0 ? (size_t)length : 0;
}

static void send_usage(bool exits)
{
    struct record *record =
        may_report() ? agent_claim(RECORD_USAGE, sizeof(struct usage_report) + TEXT_BYTES) : NULL;
    if (!record)
        return;
    struct usage_report *report = memset(record + 1, 0, sizeof *report + TEXT_BYTES);
    char *text = (char *)(report + 1);
    size_t length = 0;
    if (exits || !agent.is_fork)
        length = read_file("/proc/self/io", text, TEXT_BYTES / 2);
    /* ru_maxrss would not do: it covers the programs before this one. */
    if (!agent.is_fork)
        read_file("/proc/self/status", text + length, TEXT_BYTES - 1 - length);
    raw_call(SYS_getrusage, RUSAGE_CHILDREN, (long)&report->children, 0, 0, 0, 0);
    raw_call(SYS_getrusage, RUSAGE_SELF, (long)&report->own, 0, 0, 0, 0);
    report->exits = exits;
    agent_publish(record);
}

void usage_report(bool exits)
{
    agent.busy++;
    send_usage(exits);
    agent.busy--;
}

static _Noreturn void leave(int status)
{
    usage_report(true);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _exit(int status)
{
    leave(status);
}

EXPORTED void _Exit(int status)
{
    leave(status);
}

static void report_reaped(pid_t pid, const int *status, const struct rusage *usage)
{
    if (pid <= 0 || !(WIFEXITED(*status) || WIFSIGNALED(*status)) || !may_report())
        return;
    struct record *record = agent_claim(RECORD_REAPED, sizeof(struct reaped_report));
    if (!record)
        return;
    struct reaped_report *report = (struct reaped_report *)(record + 1);
    *report = (struct reaped_report){.child = *usage, .pid = pid};
    raw_call(SYS_getrusage, RUSAGE_CHILDREN, (long)&report->children, 0, 0, 0, 0);
    agent_publish(record);
}

/* Inlined, so that a waiting stack shows the function that the job called and no other of ours. */
static inline __attribute__((always_inline)) pid_t reap(pid_t pid, int *status, int options,
                                                        struct rusage *usage, bool is_waitpid)
{
    int own_status = 0;
    struct rusage own_usage = {0};
    status = status ? status : &own_status;
    usage = usage ? usage : &own_usage;
    /* Before glibc 2.31, a thread cannot be cancelled in wait4. */
    bool may_be_cancelled = agent.has_threads && !(options & WNOHANG);
    pid_t reaped = is_waitpid && (may_be_cancelled || !agent.active)
                       ? NEXT(waitpid)(pid, status, options)
                       : NEXT(wait4)(pid, status, options, usage);
    agent.busy++;
    report_reaped(reaped, status, usage);
    agent.busy--;
    return reaped;
}

EXPORTED pid_t wait(int *status)
{
    return reap(-1, status, 0, NULL, true);
}

EXPORTED pid_t waitpid(pid_t pid, int *status, int options)
{
    return reap(pid, status, options, NULL, true);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return reap(-1, status, options, usage, false);
}

EXPORTED pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    return reap(pid, status, options, usage, false);
}
