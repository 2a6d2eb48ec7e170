/* What the workloads share: using a known amount of CPU time and memory. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define NOINLINE __attribute__((noinline))
#define CHECK(ok)                   \
    do {                            \
        if (!(ok)) {                \
            perror("failed: " #ok); \
            _exit(1);               \
        }                           \
    } while (0)

static inline double now(clockid_t clock)
{
    struct timespec t;
    CHECK(clock_gettime(clock, &t) == 0);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static inline struct timespec to_timespec(double s)
{
    return (struct timespec){(time_t)s, (long)((s - (double)(time_t)s) * 1e9)};
}

/* A serial chain of multiplies: the same cost per step wherever it is inlined. */
static inline __attribute__((always_inline)) void spin(long steps)
{
    uint64_t x = 1;
    while (steps-- > 0) {
        x = x * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(x));
    }
}

/* Use s seconds of this thread's CPU time, however busy the machine is. */
static inline void burn(double s)
{
    double end = now(CLOCK_THREAD_CPUTIME_ID) + s;
    while (now(CLOCK_THREAD_CPUTIME_ID) < end)
        spin(20000);
}

static inline size_t bytes(double mib)
{
    return (size_t)(mib * (double)MIB);
}

static inline void dirty(volatile char *p, double mib)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < bytes(mib); i += page)
        p[i] = 1;
}

/* Map and touch memory, in base pages so that sizes are exact. */
static inline char *touch(double mib, int sharing)
{
    if (bytes(mib) == 0)
        return NULL;
    char *p = mmap(NULL, bytes(mib), PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    CHECK(p != MAP_FAILED);
    madvise(p, bytes(mib), MADV_NOHUGEPAGE); /* fails harmlessly without THP */
    dirty(p, mib);
    return p;
}

static inline int in_child(void)
{
    pid_t pid = fork();
    CHECK(pid >= 0);
    return pid == 0;
}

static inline void reap_all(void)
{
    int status;
    while (wait(&status) > 0)
        CHECK(status == 0);
}

struct named_case {
    const char *name;
    void (*run)(char **arguments);
};
// clang-format off
#define CASE(name) {#name, name}
// clang-format on

/* Runs the case that the first argument names. The list ends with a zeroed entry. */
static inline int run_case(const struct named_case *cases, int argc, char **argv)
{
    for (; argc > 1 && cases->name; cases++) {
        if (strcmp(cases->name, argv[1]) == 0) {
            cases->run(argv + 2);
            return 0;
        }
    }
    fputs("no such case\n", stderr);
    return 2;
}
