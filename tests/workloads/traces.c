/* traces: programs that print what the agent could change, if it trusted the job's memory or used
 * up its limits; and one of brief threads. */
#include "workload.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>

static NOINLINE void *compute(void *unused)
{
    burn(0.3);
    __asm__ volatile("");
    return unused;
}

static void ignores_urgent_signal(char **arguments)
{
    (void)arguments;
    signal(SIGURG, SIG_IGN);
    if (in_child()) {
        usleep(50000);
        _exit(kill(getppid(), SIGURG));
    }
    printf("%d\n", usleep(200000));
}

static void compute_and_wait(void)
{
    sigset_t none;
    sigemptyset(&none);
    compute(NULL);
    printf("%d\n", ppoll(NULL, 0, &(struct timespec){0, 1000}, &none));
}

/* The coroutine's stack is part of the thread's, with a guard page above it. */
static void masked_coroutine(char **arguments)
{
    (void)arguments;
    enum { BYTES = 64 << 10, PAGE_BYTES = 4096 };
    char memory[BYTES + PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));
    ucontext_t home, other;
    CHECK(getcontext(&other) == 0 && mprotect(memory + BYTES, PAGE_BYTES, PROT_NONE) == 0);
    sigfillset(&other.uc_sigmask);
    other.uc_stack = (stack_t){memory, 0, BYTES};
    other.uc_link = &home;
    makecontext(&other, compute_and_wait, 0);
    CHECK(swapcontext(&home, &other) == 0);
    CHECK(mprotect(memory + BYTES, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0);
}

static void stale_signal_stack(char **arguments)
{
    (void)arguments;
    static char reused[64 << 10];
    CHECK(sigaltstack(&(stack_t){reused, 0, sizeof reused}, NULL) == 0);
    compute(NULL);
    printf("%d\n", memcmp(reused, reused + 1, sizeof reused - 1));
    CHECK(sigaltstack(&(stack_t){touch(1, MAP_PRIVATE), 0, MIB}, NULL) == 0);
    stack_t gone;
    CHECK(sigaltstack(NULL, &gone) == 0 && munmap(gone.ss_sp, MIB) == 0);
    compute(NULL);
}

static void fills_its_own_limit(char **arguments)
{
    (void)arguments;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){195 * MIB, 195 * MIB}) == 0);
    void *volatile block = malloc(188 * MIB);
    puts(block ? "allocated" : "refused");
    free(block);
    compute(NULL);
}

static void *meet_twice(void *barrier)
{
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void more_threads_than_signals(char **arguments)
{
    (void)arguments;
    enum { THREADS = 700 };
    static pthread_barrier_t barrier;
    pthread_t thread;
    timer_t timer;
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){600, 600}) == 0);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, meet_twice, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    printf("%d\n", timer_create(CLOCK_MONOTONIC, NULL, &timer));
}

static void keeps_loader_error(char **arguments)
{
    (void)arguments;
    pthread_t thread;
    CHECK(!dlopen("no-such-library.so", RTLD_NOW));
    CHECK(pthread_create(&thread, NULL, compute, NULL) == 0 && pthread_join(thread, NULL) == 0);
    puts(dlerror() ? "kept" : "lost");
}

static void gives_up_privileges(char **arguments)
{
    (void)arguments;
    printf("%d\n", prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    compute(NULL);
}

/* The thread's CPU time as the kernel's ticks have counted it. */
#define TICKED_CLOCK ((clockid_t)-4)

#define STAGE(name, seconds)                  \
    static double name##_ticked_s;            \
    static NOINLINE void *name(void *unused)  \
    {                                         \
        name##_ticked_s -= now(TICKED_CLOCK); \
        burn(seconds);                        \
        name##_ticked_s += now(TICKED_CLOCK); \
        return unused;                        \
    }

STAGE(first_third, 0.001)
STAGE(the_rest, 0.002)
STAGE(briefer, 0.001)

static void *three_milliseconds(void *unused)
{
    return the_rest(first_third(unused));
}

/* brief_threads COUNT: that many threads of 3 ms and as many of 1 ms, at odd moments. */
static void brief_threads(char **arguments)
{
    for (long i = 0; i < 2 * strtol(arguments[0], NULL, 10); i++) {
        pthread_t thread;
        usleep((useconds_t)(i * 1543 % 4000));
        CHECK(pthread_create(&thread, NULL, i % 2 ? briefer : three_milliseconds, NULL) == 0);
        pthread_join(thread, NULL);
    }
    printf("{\"first_third\": %f, \"the_rest\": %f, \"briefer\": %f}\n", first_third_ticked_s,
           the_rest_ticked_s, briefer_ticked_s);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {CASE(ignores_urgent_signal),
                                              CASE(masked_coroutine),
                                              CASE(stale_signal_stack),
                                              CASE(fills_its_own_limit),
                                              CASE(more_threads_than_signals),
                                              CASE(keeps_loader_error),
                                              CASE(gives_up_privileges),
                                              CASE(brief_threads),
                                              {0}};
    return run_case(cases, argc, argv);
}
