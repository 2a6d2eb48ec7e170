#include "sampler/launch/fault_handler.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/guard.h"
#include "proc/base/side_thread.h"
#include "unwind/arch/arch.h"

enum { SIGNAL_STACK_BYTES = 64 << 10, UNCACHED_BYTES = 4096, SUSPECT_POLLS = 200 };
#define SUSPECT_POLL_S 0.01

static struct job *guarded_job;
static struct recorder *guarded_recorder;
static pthread_t main_thread;
static atomic_bool tripped;
/* Threads that have met a fault, and have not shown yet that they hold no lock. */
static atomic_int suspects;
/* Code that may run under malloc's lock: that of the library that has malloc, and of the C library
 * and the kernel's clock, which another allocator calls. */
static struct code_range {
    uint64_t start, end;
} locking_code[3];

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

/* The others can go on only if this thread holds neither malloc's lock nor the recorder's. If it
 * holds one, it hangs here and stays a suspect. */
static void prove_harmless(void)
{
    suspects++;
    job_wake_main_thread();
    void *volatile block = malloc(UNCACHED_BYTES);
    free(block);
    if (recorder_is_held(guarded_recorder))
        park();
    suspects--;
}

static _Thread_local volatile bool is_proving;

static _Noreturn void give_up(enum guard_outcome cause, const char *message)
{
    if (!is_proving && (guard_is_active() || side_thread_self())) {
        is_proving = true;
        prove_harmless();
        is_proving = false;
        if (guard_is_active())
            guard_leave(cause);
        side_thread_self()->failed = true;
        park();
    }
    trip(message);
    if (pthread_equal(pthread_self(), main_thread))
        see_job_out();
    park();
}

#define CONSEQUENCE \
    "; the job is not affected, and `runprof-analyze recover` keeps what was recorded\n"
#define FAULT_MESSAGE "runprof: warning: measuring stopped on an internal fault" CONSEQUENCE

static void on_timer(const siginfo_t *info, const ucontext_t *context)
{
    int saved = errno;
    uint64_t at = arch_instruction(context);
    bool may_hold_lock = false;
    for (size_t i = 0; i < COUNT_OF(locking_code); i++)
        may_hold_lock |= at >= locking_code[i].start && at < locking_code[i].end;
    if (!is_proving && guard_is_overdue(info, may_hold_lock))
        give_up(GUARD_STUCK, FAULT_MESSAGE);
    errno = saved;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    if (signal == GUARD_SIGNAL && info->si_code == SI_TIMER) {
        on_timer(info, context);
        return;
    }
    /* Sent by someone, and so meant for the job. */
    if (info->si_code <= 0 && info->si_pid != getpid()) {
        if (!guarded_job->ended && guarded_job->pid)
            kill(guarded_job->pid, signal);
        return;
    }
    give_up(GUARD_CRASHED, FAULT_MESSAGE);
}

static void on_no_memory(void)
{
    give_up(GUARD_NO_MEMORY, "runprof: warning: measuring stopped for lack of memory" CONSEQUENCE);
}

/* libunwind blocks every signal while it reads a function's rules, so that a fault there would kill
 * us and a hang could not be ended. It needs that only when called from signal handlers. This takes
 * the place of the C library's function, for the whole program. */
int sigprocmask(int how, const sigset_t *set, sigset_t *before)
{
    int code = 0;
    if (!guard_is_active() || (before && !set))
        code = pthread_sigmask(how, set, before);
    else if (before)
        sigemptyset(before);
    if (code)
        errno = code;
    return code ? -1 : 0;
}

/* Widens a range to the segment in which it starts. */
static int widen_to_segment(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct code_range *range = context;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uint64_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && range->start - start < segment->p_memsz)
            *range = (struct code_range){start, start + segment->p_memsz};
    }
    return range->end != 0;
}

static void find_locking_code(void)
{
    locking_code[0].start = (uintptr_t)malloc;
    locking_code[1].start = (uintptr_t)getpid;
    locking_code[2].start = getauxval(AT_SYSINFO_EHDR);
    for (size_t i = 0; i < COUNT_OF(locking_code); i++)
        dl_iterate_phdr(widen_to_segment, &locking_code[i]);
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
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        sigaction(faults[i], &action, NULL);
        sigaddset(&set, faults[i]);
    }
    /* Our caller may have blocked them, and a fault that is blocked kills. */
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    find_locking_code();
    guard_enable();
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
