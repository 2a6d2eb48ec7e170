#include "sampler/events/timer_check.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/private.h"
#include "proc/base/text.h"
#include "proc/node.h"
#include "unwind/arch/arch.h"

/* With a tick of 10 ms this is six expiries, nearly each of which would break a call. */
#define EXPERIMENT_CPU_S 0.06
enum { POLLED = 200, PASSED = 0, INTERRUPTED = 1, INCONCLUSIVE = 2 };

static void on_signal(int number)
{
    (void)number;
}

/* poll spends its time in the kernel, and then looks for a pending signal. */
static int experiment(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    int timer = 0, ends[2];
    if (pipe(ends) != 0 || raw_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event,
                                    (long)&timer, 0, 0, 0) != 0)
        return INCONCLUSIVE;
    raw_call(SYS_timer_settime, timer, 0, (long)&(struct itimerspec){{0, 1000000}, {0, 1000000}}, 0,
             0, 0);
    struct pollfd polled[POLLED];
    for (int i = 0; i < POLLED; i++)
        polled[i] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < EXPERIMENT_CPU_S)
        if (poll(polled, POLLED, 0) < 0)
            return errno == EINTR ? INTERRUPTED : INCONCLUSIVE;
    return PASSED;
}

static int run_experiment(void)
{
    int status;
    pid_t pid = fork();
    if (pid == 0)
        _exit(experiment());
    if (pid < 0 || waitpid(pid, &status, 0) != pid || !WIFEXITED(status))
        return INCONCLUSIVE;
    return WEXITSTATUS(status);
}

bool timer_check_passes(struct procfs *fs)
{
    AUTO_FREE char *boot = node_boot_id(fs), *directory = NULL;
    AUTO_ERROR struct error *error = private_temporary(&directory);
    AUTO_FREE char *name = boot && !error ? text_format("timers-%s", boot) : NULL;
    AUTO_FREE char *known = name ? file_first_line(directory, name) : NULL;
    if (known && *known)
        return text_equal(known, "safe");
    int result = run_experiment();
    if (name && result != INCONCLUSIVE) {
        AUTO_FREE char *path = text_format("%s/%s", directory, name);
        const char *verdict = result == PASSED ? "safe\n" : "unsafe\n";
        AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        file_write_all(descriptor, verdict, strlen(verdict));
    }
    return result != INTERRUPTED;
}

bool timer_check_filter_spares_agent(void)
{
    /* Without those that the loader makes too. */
    static const long calls[] = {
        SYS_timer_create, SYS_timer_settime,   SYS_timer_delete,      SYS_clock_gettime,
        SYS_clock_getres, SYS_sigaltstack,     SYS_rt_sigaction,      SYS_rt_sigprocmask,
        SYS_kill,         SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_getpid,
        SYS_getppid,      SYS_gettid,          SYS_getrusage,         SYS_getcwd,
        SYS_readlinkat,   SYS_faccessat,       SYS_madvise,           SYS_sched_yield};
    return procfs_filter_spares(calls, sizeof calls / sizeof *calls);
}
