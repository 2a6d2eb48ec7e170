#include "sampler/launch/fault_handler.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/file.h"

enum { SIGNAL_STACK_BYTES = 64 << 10 };

static struct job *guarded_job;
static pthread_t main_thread;
static atomic_bool tripped;

static _Noreturn void see_job_out(void)
{
    int status = guarded_job->status;
    while (!guarded_job->ended && waitpid(guarded_job->pid, &status, 0) < 0 && errno == EINTR) {
    }
    exit_with_status(status);
}

static _Noreturn void give_up(const char *message)
{
    if (!atomic_exchange(&tripped, true))
        file_write_all(STDERR_FILENO, message, strlen(message));
    if (pthread_equal(pthread_self(), main_thread))
        see_job_out();
    pthread_kill(main_thread, SIGCHLD);
    for (;;)
        pause();
}

#define CONSEQUENCE \
    "; the job is not affected, and `runprof-analyze recover` keeps what was recorded\n"

static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)context;
    /* Sent by someone, and so meant for the job. */
    if (info->si_code <= 0 && info->si_pid != getpid()) {
        if (!guarded_job->ended && guarded_job->pid)
            kill(guarded_job->pid, signal);
        return;
    }
    give_up("runprof: warning: measuring stopped on an internal fault" CONSEQUENCE);
}

static void on_no_memory(void)
{
    give_up("runprof: warning: measuring stopped for lack of memory" CONSEQUENCE);
}

void fault_handler_install(struct job *job)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    guarded_job = job;
    main_thread = pthread_self();
    allocate_on_failure(on_no_memory);
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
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
    return tripped;
}
