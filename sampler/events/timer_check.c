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
#include "sampler/events/preload.h"
#include "sampler/events/ring_reader.h"
#include "unwind/arch/arch.h"

/* With a tick of 10 ms this is six expiries, nearly each of which would break a call. */
#define EXPERIMENT_CPU_S 0.06
#define SUBJECT_NAME "runprof-self-test"
enum { POLLED = 200, LEAST_SAMPLES = 3 };
/* The exit status of an experiment. */
enum outcome { PASSED = 70, INTERRUPTED, INCONCLUSIVE };

static void on_signal(int number)
{
    (void)number;
}

/* Polling spends its time in the kernel, and then looks for a pending signal. The three forms are
 * shielded in three ways. */
static enum outcome poll_for_a_while(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return INCONCLUSIVE;
    struct pollfd polled[POLLED];
    for (int i = 0; i < POLLED; i++)
        polled[i] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    sigset_t none;
    sigemptyset(&none);
    struct timespec no_time = {0};
    double end_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID) + EXPERIMENT_CPU_S;
    while (clock_seconds(CLOCK_THREAD_CPUTIME_ID) < end_s)
        if (poll(polled, POLLED, 0) < 0 || ppoll(polled, POLLED, &no_time, &none) < 0 ||
            syscall(SYS_ppoll, polled, POLLED, &no_time, NULL, 0) < 0)
            return errno == EINTR ? INTERRUPTED : INCONCLUSIVE;
    return PASSED;
}

static enum outcome poll_under_own_timer(void)
{
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    int timer = 0;
    if (raw_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&timer, 0, 0, 0))
        return INCONCLUSIVE;
    raw_call(SYS_timer_settime, timer, 0, (long)&(struct itimerspec){{0, 1000000}, {0, 1000000}}, 0,
             0, 0);
    return poll_for_a_while();
}

void timer_check_serve(char **argv)
{
    if (*argv && text_equal(*argv, SUBJECT_NAME))
        _exit(poll_for_a_while());
}

/* With an environment, it runs in a new program and under the agent's timer. */
static enum outcome run_experiment(char *const *environment)
{
    pid_t pid = fork();
    if (pid == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGURG, SIG_DFL);
        if (!environment)
            _exit(poll_under_own_timer());
        execve(procfs_own_program(), (char *[]){SUBJECT_NAME, NULL}, environment);
        _exit(INCONCLUSIVE);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) != pid || !WIFEXITED(status))
        return INCONCLUSIVE;
    int code = WEXITSTATUS(status);
    return code == PASSED || code == INTERRUPTED ? (enum outcome)code : INCONCLUSIVE;
}

/* The allocated path at which a verdict is kept until reboot, or NULL. */
static char *verdict_path(struct procfs *fs, const char *subject)
{
    AUTO_FREE char *boot = node_boot_id(fs), *directory = NULL;
    AUTO_ERROR struct error *error = private_temporary(&directory);
    return boot && !error ? text_format("%s/%s-%s", directory, subject, boot) : NULL;
}

static enum outcome recall(const char *path)
{
    AUTO_FREE char *known = path ? file_first_line("", path) : NULL;
    if (!known || !*known)
        return INCONCLUSIVE;
    return text_equal(known, "safe") ? PASSED : INTERRUPTED;
}

static void remember(const char *path, enum outcome outcome)
{
    if (!path || outcome == INCONCLUSIVE)
        return;
    const char *verdict = outcome == PASSED ? "safe\n" : "unsafe\n";
    AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    file_write_all(descriptor, verdict, strlen(verdict));
}

bool timer_check_passes(struct procfs *fs, bool *is_certain)
{
    AUTO_FREE char *path = verdict_path(fs, "timers");
    enum outcome outcome = recall(path);
    if (outcome == INCONCLUSIVE) {
        outcome = run_experiment(NULL);
        remember(path, outcome);
    }
    *is_certain = outcome != INCONCLUSIVE;
    return outcome == PASSED;
}

static size_t count_samples(struct ring_reader *reader)
{
    record_array records = {0};
    ring_reader_take(reader, &records);
    size_t count = 0;
    array_each (record, &records) {
        count += (*record)->kind == RECORD_SAMPLE;
        free(*record);
    }
    array_free(&records);
    return count;
}

static struct error *try_shield(struct procfs *fs, struct ring_reader *reader)
{
    char *const *environment = environ;
    ring_reader_set_period(reader, 0.001);
    TRY(preload_add_agent(fs, SHIELDED_AGENT_NAME, NULL, &environment, reader->address));
    enum outcome outcome = run_experiment(environment);
    for (char *const *entry = environment; *entry; entry++)
        free(*entry);
    free((void *)environment);
    if (outcome == PASSED && count_samples(reader) >= LEAST_SAMPLES)
        return NULL;
    return error_format("on this kernel a CPU timer can interrupt a system call, and the shield "
                        "against that %s (--running-stacks=on takes the risk)",
                        outcome == INTERRUPTED ? "failed its test" : "could not be tested");
}

struct error *timer_check_shield(struct procfs *fs)
{
    AUTO_FREE char *path = verdict_path(fs, "shield");
    if (recall(path) == PASSED)
        return NULL;
    struct ring_reader reader;
    TRY(ring_reader_init(&reader, 1));
    struct error *error = try_shield(fs, &reader);
    ring_reader_deinit(&reader);
    /* A failure is not kept: its cause may lie in this run's environment. */
    if (!error)
        remember(path, PASSED);
    return error;
}

bool timer_check_filter_spares_agent(void)
{
    /* Without those that the loader makes too. */
    static const long calls[] = {
        SYS_timer_create, SYS_timer_settime,   SYS_timer_delete,      SYS_clock_gettime,
        SYS_clock_getres, SYS_sigaltstack,     SYS_rt_sigaction,      SYS_rt_sigprocmask,
        SYS_kill,         SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_getpid,
        SYS_getppid,      SYS_gettid,          SYS_getrusage,         SYS_getcwd,
        SYS_readlinkat,   SYS_faccessat,       SYS_madvise,           SYS_sched_yield,
        SYS_fstat};
    return procfs_filter_spares(calls, sizeof calls / sizeof *calls);
}
