/* Workloads of very many threads or processes. Each prints its answer as JSON. */
#include <sys/resource.h>
#include <sys/syscall.h>

#include "workload.h"

enum { STACK_BYTES = 256 << 10 };

static pthread_barrier_t all_started;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double period_s, length_s;
static struct {
    double short_s, long_s, wakeups;
} totals;

/* The time that this thread has been neither on a CPU nor waiting for one. */
static double blocked_clock(int schedstat)
{
    char text[128] = "", *rest;
    CHECK(pread(schedstat, text, sizeof text - 1, 0) > 0);
    strtod(text, &rest);
    return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID) - strtod(rest, NULL) / 1e9;
}

static NOINLINE void short_wait(double seconds)
{
    struct timespec time = to_timespec(seconds);
    CHECK(nanosleep(&time, NULL) == 0);
}

static NOINLINE void long_wait(double seconds)
{
    struct timespec time = to_timespec(seconds);
    CHECK(ppoll(NULL, 0, &time, NULL) == 0);
}

static void *wake_often(void *unused)
{
    (void)unused;
    int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    pthread_barrier_wait(&all_started);
    double start_s = blocked_clock(schedstat), end_s = now(CLOCK_MONOTONIC) + length_s;
    /* Out of step with each other. */
    long_wait(period_s * (double)(syscall(SYS_gettid) * 617L % 1000) / 1000);
    double before_s = blocked_clock(schedstat), short_s = 0, long_s = before_s - start_s;
    while (now(CLOCK_MONOTONIC) < end_s) {
        short_wait(0.25 * period_s);
        double between_s = blocked_clock(schedstat);
        long_wait(0.75 * period_s);
        double after_s = blocked_clock(schedstat);
        short_s += between_s - before_s;
        long_s += after_s - between_s;
        before_s = after_s;
    }
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    pthread_mutex_lock(&lock);
    totals.short_s += short_s;
    totals.long_s += long_s;
    totals.wakeups += (double)usage.ru_nvcsw;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void *start_children(void *count)
{
    usleep((useconds_t)(length_s / 4 * 1e6));
    for (long i = 0; i < (long)count; i++) {
        pid_t pid;
        CHECK(posix_spawnp(&pid, "sleep", NULL, NULL, (char *[]){"sleep", "0.4", NULL}, environ) ==
              0);
        usleep(100000);
    }
    reap_all();
    return NULL;
}

/* THREADS PERIOD_S SECONDS CHILDREN: each thread waits in two functions by turns. One more thread
 * starts children that live for 0.4 s. */
static void waking(char **arguments)
{
    long count = atol(arguments[0]);
    period_s = atof(arguments[1]);
    length_s = atof(arguments[2]);
    struct rlimit files;
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_barrier_init(&all_started, NULL, (unsigned)count + 1);
    pthread_t *threads = calloc((size_t)count + 1, sizeof *threads);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, wake_often, NULL) == 0);
    pthread_barrier_wait(&all_started);
    CHECK(pthread_create(&threads[count], NULL, start_children, (void *)atol(arguments[3])) == 0);
    for (long i = 0; i <= count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    printf("{\"short_wait\": %g, \"long_wait\": %g, \"wakeups\": %g}\n", totals.short_s,
           totals.long_s, totals.wakeups);
}

/* PROCESSES STILL_S MIB BURSTS: children sleep. Now and then one that has long been still takes
 * memory and 50 ms of CPU, and gives the memory back after 0.4 s. Times are from the start. */
static void bursts(char **arguments)
{
    long count = atol(arguments[0]), burst_count = atol(arguments[3]);
    double start_s = now(CLOCK_MONOTONIC), mib = atof(arguments[2]);
    for (long i = 0; i < count; i++) {
        if (!in_child())
            continue;
        long burst = i % (count / burst_count) == 0 ? i / (count / burst_count) : burst_count;
        struct timespec time = to_timespec(start_s + atof(arguments[1]) + 0.83 * (double)burst);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        if (burst >= burst_count)
            _exit(0);
        char *memory = touch(mib, MAP_PRIVATE);
        burn(0.05);
        double held_s = now(CLOCK_MONOTONIC) - start_s;
        usleep(400000);
        dprintf(1, "{\"from_s\": %g, \"to_s\": %g}\n", held_s, now(CLOCK_MONOTONIC) - start_s);
        munmap(memory, bytes(mib));
        _exit(0);
    }
    reap_all();
}

int main(int argc, char **argv)
{
    return run_case((const struct named_case[]){CASE(waking), CASE(bursts), {0}}, argc, argv);
}
