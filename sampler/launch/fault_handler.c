#include "sampler/launch/fault_handler.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/side_thread.h"

enum { SIGNAL_STACK_BYTES = 64 << 10, UNCACHED_BYTES = 4096, SUSPECT_POLLS = 200 };
#define SUSPECT_POLL_S 0.01

static struct job *guarded_job;
static struct recorder *guarded_recorder;
static pthread_t main_thread;
static atomic_bool tripped;
/* Side threads that have met a fault, and have not shown yet that they hold no lock. */
static atomic_int suspects;

static _Noreturn void see_job_out(void)
{
    int status = guarded_job->status;
    while (!guarded_job->ended && waitpid(guarded_job->pid, &status, 0) < 0 && errno == EINTR) {
    }
    exit_with_status(status);
}

static _Noreturn void park(void)
{
    job_wake_main_thread();
    for (;;)
        pause();
}

static void trip(const char *message)
{
    if (!atomic_exchange(&tripped, true))
        file_write_all(STDERR_FILENO, message, strlen(message));
}

/* The others can go on only if it holds neither malloc's lock nor the recorder's. If it holds one,
 * it hangs here and stays a suspect. */
static _Noreturn void stop_side_thread(struct side_thread *thread)
{
    suspects++;
    job_wake_main_thread();
    void *volatile block = malloc(UNCACHED_BYTES);
    free(block);
    if (!recorder_is_held(guarded_recorder)) {
        thread->failed = true;
        suspects--;
    }
    park();
}

static _Noreturn void give_up(const char *message)
{
    static _Thread_local bool has_faulted;
    if (side_thread_self() && !has_faulted) {
        has_faulted = true;
        stop_side_thread(side_thread_self());
    }
    trip(message);
    if (pthread_equal(pthread_self(), main_thread))
        see_job_out();
    park();
}

#define CONSEQUENCE \
    "; the job is not affected, and `runprof-analyze recover` keeps what was recorded\n"
#define FAULT_MESSAGE "runprof: warning: measuring stopped on an internal fault" CONSEQUENCE

static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)context;
    /* Sent by someone, and so meant for the job. */
    if (info->si_code <= 0 && info->si_pid != getpid()) {
        if (!guarded_job->ended && guarded_job->pid)
            kill(guarded_job->pid, signal);
        return;
    }
    give_up(FAULT_MESSAGE);
}

static void on_no_memory(void)
{
    give_up("runprof: warning: measuring stopped for lack of memory" CONSEQUENCE);
}

void fault_handler_install(struct job *job, struct recorder *recorder)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    guarded_job = job;
    guarded_recorder = recorder;
    main_thread = pthread_self();
    allocate_on_failure(on_no_memory);
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &action, NULL);
}

void fault_handler_cover_thread(void)
{
    /* For an overflow of the thread's own stack. A sanitizer has set one up already. */
    static char stack[SIGNAL_STACK_BYTES];
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
}

bool fault_handler_tripped(void)
{
    for (int polls = 0; suspects && !tripped; polls++) {
        if (polls == SUSPECT_POLLS)
            trip(FAULT_MESSAGE);
        clock_sleep(SUSPECT_POLL_S);
    }
    return tripped;
}
