/* leaves: spends its time where an unwinder needs more than the usual rules.
 *
 *   leaves run SECONDS     computes in each of the ways below, for that much CPU time
 *   leaves wait SECONDS    waits that long in functions of libc's that call nothing */
#include <alloca.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "workload.h"

#define AFTER_CALL() __asm__ volatile("")

static double seconds;
static volatile size_t room = 100;

static NOINLINE void compute(void)
{
    burn(seconds);
    AFTER_CALL();
}

static NOINLINE void with_alloca(void)
{
    char *volatile block = alloca(room);
    *block = 0;
    compute();
    AFTER_CALL();
}

static NOINLINE void in_vdso(void)
{
    for (double end = now(CLOCK_THREAD_CPUTIME_ID) + seconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10; i++)
            now(CLOCK_MONOTONIC);
}

static NOINLINE void through_stubs(void)
{
    const char *volatile text = "";
    for (double end = now(CLOCK_THREAD_CPUTIME_ID) + seconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10000; i++)
            room += strlen(text);
}

static NOINLINE void on_signal(int number)
{
    (void)number;
    compute();
    AFTER_CALL();
}

static NOINLINE void in_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    AFTER_CALL();
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static int never_woken;

static NOINLINE void on_futex(void)
{
    struct timespec limit = to_timespec(seconds);
    syscall(SYS_futex, &never_woken, FUTEX_WAIT, 0, &limit);
    AFTER_CALL();
}

static NOINLINE void *on_mutex(void *unused)
{
    pthread_mutex_lock(&held);
    return unused;
}

/* With no variable on its stack, so that its frame starts with a record even under canaries. */
static NOINLINE void on_clock(void)
{
    static struct timespec limit;
    limit = to_timespec(seconds);
    syscall(SYS_nanosleep, &limit, NULL);
    AFTER_CALL();
}

static NOINLINE void through_pointer(void)
{
    void (*volatile function)(void) = on_clock;
    function();
    AFTER_CALL();
}

static NOINLINE void directly(void)
{
    pthread_t thread;
    pthread_mutex_lock(&held);
    pthread_create(&thread, NULL, on_mutex, NULL);
    on_futex();
    pthread_mutex_unlock(&held);
    pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    seconds = strtod(arguments[2], NULL);
    if (strcmp(arguments[1], "run") == 0) {
        with_alloca();
        in_vdso();
        through_stubs();
        in_handler();
    } else {
        directly();
        through_pointer();
    }
    return 0;
}
