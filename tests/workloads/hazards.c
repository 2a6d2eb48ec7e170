/* hazards: programs that a careless sampling signal would break. Each exits 0 if it is unharmed. */
#include "workload.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>

static volatile sig_atomic_t urgent;

static NOINLINE void *compute(void *unused)
{
    burn(0.2);
    __asm__ volatile("");
    return unused;
}

static void resets_handlers(char **arguments)
{
    (void)arguments;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    compute(NULL);
}

static void on_urgent(int number)
{
    (void)number;
    urgent++;
}

static void claims_the_signal(char **arguments)
{
    (void)arguments;
    CHECK(signal(SIGURG, on_urgent) == SIG_DFL);
    compute(NULL);
    CHECK(raise(SIGURG) == 0 && urgent == 1);
}

static void blocks_all_signals(char **arguments)
{
    (void)arguments;
    sigset_t all, none, shown;
    sigfillset(&all);
    sigemptyset(&none);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    for (int i = 0; i < 4; i++) {
        compute(NULL);
        CHECK(i % 2 ? ppoll(NULL, 0, &(struct timespec){0, 1000}, &none) == 0
                    : sigtimedwait(&all, NULL, &(struct timespec){0, 1000}) < 0 && errno == EAGAIN);
    }
    CHECK(sigprocmask(SIG_BLOCK, NULL, &shown) == 0 && sigismember(&shown, SIGURG));
}

static void *nearly_overflow(void *unused)
{
    volatile char space[9000];
    space[0] = 1;
    compute(unused);
    return space[0] ? NULL : unused;
}

static void small_stack(char **arguments)
{
    (void)arguments;
    pthread_attr_t attributes;
    pthread_t thread;
    burn(0.001); /* binds the symbols, which takes stack */
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, 16 << 10) == 0);
    CHECK(pthread_create(&thread, &attributes, nearly_overflow, NULL) == 0);
    pthread_join(thread, NULL);
}

static void in_four_threads(void *(*function)(void *))
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, function, NULL) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* Four stacks of 8 MiB fit, with the 150 MiB after them, unless the threads were given arenas. */
static void limited_address_space(char **arguments)
{
    (void)arguments;
    long pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    char text[64] = "";
    CHECK(sizes && fgets(text, sizeof text, sizes) && (pages = strtol(text, NULL, 10)));
    fclose(sizes);
    rlim_t bytes = (rlim_t)pages * (rlim_t)getpagesize() + (240 << 20);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
    in_four_threads(compute);
    void *volatile block = malloc(150 << 20);
    CHECK(block);
    free(block);
}

static void *on_the_shared_stack(void *unused)
{
    static char stack[64 << 10];
    stack_t shown;
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(sigaltstack(NULL, &shown) == 0 && shown.ss_sp == stack);
    return compute(compute(unused));
}

static void shares_a_signal_stack(char **arguments)
{
    (void)arguments;
    in_four_threads(on_the_shared_stack);
    on_the_shared_stack(NULL);
    pthread_t other;
    int status;
    if (in_child()) {
        CHECK(pthread_create(&other, NULL, on_the_shared_stack, NULL) == 0);
        compute(compute(NULL));
        _exit(pthread_join(other, NULL));
    }
    CHECK(wait(&status) > 0 && status == 0);
}

static void checkpoint(int number)
{
    volatile char space[256 << 10];
    for (size_t i = 0; i < sizeof space; i += 512)
        space[sizeof space - 1 - i] = (char)number;
}

static void large_handler(char **arguments)
{
    (void)arguments;
    struct sigaction action = {.sa_handler = checkpoint, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    compute(NULL);
}

static void compute_in_handler(int number)
{
    (void)number;
    compute(NULL);
}

static void works_in_a_masked_handler(char **arguments)
{
    (void)arguments;
    struct sigaction action = {.sa_handler = compute_in_handler}, shown;
    sigfillset(&action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    CHECK(sigaction(SIGUSR1, NULL, &shown) == 0 && sigismember(&shown.sa_mask, SIGURG));
}

static void jumps_out_of_a_mask(char **arguments)
{
    (void)arguments;
    static sigjmp_buf before;
    sigset_t set;
    sigfillset(&set);
    if (!sigsetjmp(before, 1) && sigprocmask(SIG_BLOCK, &set, NULL) == 0)
        siglongjmp(before, 1);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0 && !sigismember(&set, SIGURG));
    compute(NULL);
}

static void locks_its_memory(char **arguments)
{
    (void)arguments;
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){4 << 20, 4 << 20}) == 0);
    CHECK(mlockall(MCL_CURRENT) == 0);
    compute(NULL);
}

#define QUARTER(name)                                  \
    static NOINLINE void name(double until_s)          \
    {                                                  \
        while (now(CLOCK_THREAD_CPUTIME_ID) < until_s) \
            spin(20000);                               \
        __asm__ volatile("# " #name);                  \
    }

QUARTER(first_quarter)
QUARTER(second_quarter)
QUARTER(third_quarter)
QUARTER(fourth_quarter)

/* A cycle of exactly two sampling periods. */
static void keeps_time(char **arguments)
{
    (void)arguments;
    for (int cycle = 0; cycle < 200; cycle++) {
        first_quarter(0.02 * cycle + 0.005);
        second_quarter(0.02 * cycle + 0.010);
        third_quarter(0.02 * cycle + 0.015);
        fourth_quarter(0.02 * cycle + 0.020);
    }
}

static void closes_descriptors(char **arguments)
{
    (void)arguments;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
    compute(NULL);
}

static void in_coroutine(void)
{
    compute(NULL);
}

static void switches_stacks(char **arguments)
{
    (void)arguments;
    static ucontext_t outer, inner;
    static char stack[16 << 10];
    CHECK(getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, in_coroutine, 0);
    CHECK(swapcontext(&outer, &inner) == 0);
}

static void *churn(void *unused)
{
    void *addresses[32];
    for (unsigned i = 0; now(CLOCK_THREAD_CPUTIME_ID) < 0.3; i++) {
        void *library = dlopen(i % 2 ? "libm.so.6" : "libresolv.so.2", RTLD_NOW);
        CHECK(library && dlclose(library) == 0 && backtrace(addresses, 32) > 0);
        void *volatile block = malloc(1 + i * 977 % 300000);
        free(block);
        if (i % 50 == 0 && in_child()) {
            spin(1000000);
            _exit(0);
        }
        reap_all();
    }
    return compute(unused);
}

static void loads_allocates_and_forks(char **arguments)
{
    (void)arguments;
    in_four_threads(churn);
}

/* Each library's `run` is called and the library unloaded; with a leading minus, deleted first. */
static void plugins(char **paths)
{
    for (; *paths; paths++) {
        const char *path = *paths + (**paths == '-');
        void *library = dlopen(path, RTLD_NOW);
        CHECK(library && (path == *paths || unlink(path) == 0));
        ((void (*)(void))dlsym(library, "run"))();
        dlclose(library);
    }
}

static void late_python(char **arguments)
{
    compute(NULL);
    void *library = dlopen(arguments[0], RTLD_NOW | RTLD_GLOBAL);
    CHECK(library);
    exit(((int (*)(int, char **))dlsym(library, "Py_BytesMain"))(3, arguments + 1));
}

#ifdef __aarch64__
#define PAUSE "isb"
#else
#define PAUSE "pause"
#endif

static void spin_lock(char **arguments)
{
    (void)arguments;
    while (now(CLOCK_THREAD_CPUTIME_ID) < 0.5)
        for (int i = 0; i < 10000; i++)
            __asm__ volatile(PAUSE);
}

/* waits COUNT: that many short waits with no retry, and work between them. */
static void waits(char **arguments)
{
    int epoll = epoll_create1(0);
    const struct timespec brief = {0, 1000};
    CHECK(prctl(PR_SET_TIMERSLACK, 1) == 0);
    for (long left = strtol(arguments[0], NULL, 10); left > 0; left -= 4) {
        burn(20e-6);
        CHECK(nanosleep(&brief, NULL) == 0);
        CHECK(ppoll(NULL, 0, &brief, NULL) == 0);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 1}) == 0);
        CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, left % 400 == 0) == 0);
    }
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {CASE(resets_handlers),
                                              CASE(claims_the_signal),
                                              CASE(blocks_all_signals),
                                              CASE(small_stack),
                                              CASE(limited_address_space),
                                              CASE(shares_a_signal_stack),
                                              CASE(large_handler),
                                              CASE(works_in_a_masked_handler),
                                              CASE(jumps_out_of_a_mask),
                                              CASE(locks_its_memory),
                                              CASE(keeps_time),
                                              CASE(closes_descriptors),
                                              CASE(switches_stacks),
                                              CASE(loads_allocates_and_forks),
                                              CASE(plugins),
                                              CASE(late_python),
                                              CASE(spin_lock),
                                              CASE(waits),
                                              {0}};
    return run_case(cases, argc, argv);
}
