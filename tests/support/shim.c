/* Preloaded into runprof, never into its job, to stand in for machines that the tests do not have.
 *
 *   SHIM_MISSING=GLOB|GLOB   those files do not exist
 *   SHIM_DENIED=GLOB|GLOB    those files may not be opened
 *   SHIM_STUCK=GLOB|GLOB     opening those files never returns
 *   SHIM_REPLACE=GLOB=PATH|...   those files are read from PATH
 *   SHIM_FAIL_WRITE=N        the Nth write, sync or rename fails, as on a full disk
 *   SHIM_KILL_WRITE=N        the process is killed there instead
 *   SHIM_STORE=GLOB          writes to those files hang while a file named `hung` exists, and
 *                            fail for lack of space while one named `full` does
 *   SHIM_INTERRUPT_POLL=1    poll fails with EINTR in a process that handles SIGURG
 *   SHIM_NO_PAGE_SCAN=1      pagemap takes no ioctl, as before Linux 6.7
 *   SHIM_PAGE_BYTES=N        pages have that size
 *   SHIM_CPUS=N              the machine has that many
 *   SHIM_STEP_CLOCK=1        the date goes back an hour each time that it is read */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((constructor)) static void spare_the_job(void)
{
    unsetenv("LD_PRELOAD");
}

/* `value` gets what follows the glob's equals sign. */
static bool listed(const char *variable, const char *path, char value[PATH_MAX])
{
    for (const char *rule = getenv(variable); rule && *rule; rule += *rule == '|') {
        char glob[PATH_MAX];
        int length = (int)strcspn(rule, "|");
        snprintf(glob, sizeof glob, "%.*s", length, rule);
        char *equals = strchr(glob, '=');
        snprintf(value, PATH_MAX, "%s", equals ? equals + 1 : "");
        *strchrnul(glob, '=') = '\0';
        if (fnmatch(glob, path, 0) == 0)
            return true;
        rule += length;
    }
    return false;
}

int openat(int directory, const char *path, int flags, ...)
{
    char other[PATH_MAX];
    va_list list;
    va_start(list, flags);
    mode_t mode = va_arg(list, mode_t);
    va_end(list);
    while (listed("SHIM_STUCK", path, other))
        pause();
    bool missing = listed("SHIM_MISSING", path, other);
    if (missing || listed("SHIM_DENIED", path, other)) {
        errno = missing ? ENOENT : EACCES;
        return -1;
    }
    return (int)syscall(SYS_openat, directory, listed("SHIM_REPLACE", path, other) ? other : path,
                        flags, mode);
}

static bool is_in_store(int descriptor)
{
    char link[64], path[PATH_MAX] = "", unused[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return getenv("SHIM_STORE") && readlink(link, path, sizeof path - 1) > 0 &&
           listed("SHIM_STORE", path, unused);
}

static bool store_fails(int descriptor)
{
    if (!is_in_store(descriptor))
        return false;
    while (access("hung", F_OK) == 0) {
        /* Tells the test that a write is waiting. */
        mkdir("hanging", 0700);
        usleep(20000);
    }
    if (access("full", F_OK) != 0)
        return false;
    mkdir("refused", 0700);
    errno = ENOSPC;
    return true;
}

static bool fails(int descriptor)
{
    static atomic_long calls;
    struct stat status;
    if (descriptor >= 0 && (descriptor <= STDERR_FILENO || fstat(descriptor, &status) != 0 ||
                            !S_ISREG(status.st_mode)))
        return false;
    if (store_fails(descriptor))
        return true;
    long call = ++calls;
    const char *fail_at = getenv("SHIM_FAIL_WRITE"), *kill_at = getenv("SHIM_KILL_WRITE");
    if (kill_at && call == strtol(kill_at, NULL, 10))
        raise(SIGKILL);
    if (!fail_at || call != strtol(fail_at, NULL, 10))
        return false;
    errno = ENOSPC;
    return true;
}

ssize_t write(int descriptor, const void *bytes, size_t length)
{
    return fails(descriptor) ? -1 : syscall(SYS_write, descriptor, bytes, length);
}

ssize_t pwrite(int descriptor, const void *bytes, size_t length, off_t offset)
{
    return fails(descriptor) ? -1 : syscall(SYS_pwrite64, descriptor, bytes, length, offset);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off_t offset)
{
    return pwrite(descriptor, bytes, length, offset);
}

int fsync(int descriptor)
{
    return fails(descriptor) ? -1 : (int)syscall(SYS_fsync, descriptor);
}

int rename(const char *from, const char *to)
{
    return fails(-1) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int poll(struct pollfd *descriptors, nfds_t count, int timeout_ms)
{
    struct sigaction action;
    if (getenv("SHIM_INTERRUPT_POLL") && sigaction(SIGURG, NULL, &action) == 0 &&
        action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
        errno = EINTR;
        return -1;
    }
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    return ppoll(descriptors, count, timeout_ms < 0 ? NULL : &timeout, NULL);
}

int ioctl(int descriptor, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);
    if (getenv("SHIM_NO_PAGE_SCAN") && _IOC_TYPE(request) == 'f' && _IOC_NR(request) == 16) {
        errno = ENOTTY;
        return -1;
    }
    return (int)syscall(SYS_ioctl, descriptor, request, argument);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static atomic_long steps;
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && getenv("SHIM_STEP_CLOCK"))
        time->tv_sec -= 3600 * steps++;
    return result;
}

long sysconf(int name)
{
    extern long __sysconf(int); /* NOLINT(bugprone-reserved-identifier): glibc's name */
    static bool started; /* a sanitizer asks before there is an environment, and needs the truth */
    const char *size = name == _SC_PAGESIZE && started ? getenv("SHIM_PAGE_BYTES") : NULL;
    const char *cpus = name == _SC_NPROCESSORS_ONLN && started ? getenv("SHIM_CPUS") : NULL;
    started |= environ != NULL;
    return size || cpus ? strtol(size ? size : cpus, NULL, 10) : __sysconf(name);
}
