/* Keeps what we use to a small share of the limits that the job has, whenever it sets them. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "unwind/agent/agent.h"
#include "unwind/file_table.h"

enum {
    /* Under a lower limit on memory, even one thread's needs would be over 1%. */
    LEAST_MEMORY_BYTES = 64 << 20,
    STACKS_SHARE = 128, /* we take one part in this many */
    TIMERS_SHARE = 8,
    /* Under a lower limit on queued signals, the timers of other processes matter too. */
    AMPLE_SIGNALS = 16384,
};

static atomic_bool has_refused;

static uint64_t soft_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    raw_call(SYS_prlimit64, 0, resource, 0, (long)&limit, 0, 0);
    return limit.rlim_cur;
}

static uint64_t memory_limit_bytes(void)
{
    uint64_t space = soft_limit(RLIMIT_AS), data = soft_limit(RLIMIT_DATA);
    return space < data ? space : data;
}

/* Tells the sampler, once, why a thread goes without samples. */
static bool allow_if(bool fits)
{
    if (!fits && !atomic_exchange(&has_refused, true))
        agent_report_gap(STOOD_DOWN_LIMIT);
    return fits;
}

bool limits_allow_stacks(size_t all_bytes)
{
    return allow_if(all_bytes <= memory_limit_bytes() / STACKS_SHARE);
}

bool limits_allow_table(size_t bytes)
{
    return bytes <= memory_limit_bytes() / STACKS_SHARE;
}

/* Each timer holds a place for its signal, and the limit counts those of all the user's processes.
 */
static bool timers_fit(long own_count, long more)
{
    uint64_t limit = soft_limit(RLIMIT_SIGPENDING);
    long queued = limit < AMPLE_SIGNALS ? own_status_number("\nSigQ:\t") : 0;
    return (uint64_t)((queued > own_count ? queued : own_count) + more) <= limit / TIMERS_SHARE;
}

bool limits_allow_timer(void)
{
    return allow_if(timers_fit(threads_count_timers(), 1));
}

/* The signal stack stays, since a handler that is running now would put it back as it returns. */
static void unmap_ring(enum stand_down_reason reason)
{
    agent_stand_down(reason);
    struct ring *ring = agent.ring;
    /* Another thread could be about to use the ring, and a vfork child cannot stand down. */
    if (!ring || agent.has_threads || agent.active || agent.busy)
        return;
    files_unmap();
    agent.ring = NULL;
    munmap(ring, agent.mapped_bytes);
}

void limits_shrink_ring(uint64_t limit_bytes)
{
    uint32_t words = agent.blocks.words, kept = ring_words_within(limit_bytes, words);
    if (!file_table_fits(limit_bytes))
        files_unmap();
    if (!agent.ring || kept == words)
        return;
    agent.blocks.words = kept;
    size_t bytes = (size_t)(words - kept) * RING_WORD_BYTES;
    if (sample_await_quiet() &&
        munmap(agent.blocks.start + (size_t)kept * RING_WORD_BYTES, bytes) == 0)
        agent.mapped_bytes -= bytes;
}

void limits_follow(void)
{
    static atomic_bool following;
    if (!agent.ring || agent.sandboxed || atomic_exchange(&following, true))
        return;
    if (raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) == agent.pid || !agent.active) {
        limits_shrink_ring(soft_limit(RLIMIT_AS));
        if (memory_limit_bytes() < LEAST_MEMORY_BYTES)
            unmap_ring(STOOD_DOWN_LIMIT);
        else if (agent.active && !timers_fit(threads_count_timers(), 0))
            agent_stand_down(STOOD_DOWN_LIMIT);
    }
    following = false;
}

int limits_after_change(int result)
{
    int saved = errno;
    if (result == 0)
        limits_follow();
    errno = saved;
    return result;
}

#define LIMIT_SETTERS(set, set_for)                                                                \
    INTERPOSE(int, set, (__rlimit_resource_t resource, const struct rlimit *limit))                \
    {                                                                                              \
        return limits_after_change(NEXT_AS(setrlimit, set)(resource, limit));                      \
    }                                                                                              \
    INTERPOSE(                                                                                     \
        int, set_for,                                                                              \
        (pid_t pid, __rlimit_resource_t resource, const struct rlimit *limit, struct rlimit *old)) \
    {                                                                                              \
        int result = NEXT_AS(prlimit, set_for)(pid, resource, limit, old);                         \
        return limit ? limits_after_change(result) : result;                                       \
    }

LIMIT_SETTERS(setrlimit, prlimit)
LIMIT_SETTERS(setrlimit64, prlimit64)

/* If the job finds no place for a signal, ours are freed, and it may try again. */
static bool make_way(bool was_refused, int errno_before)
{
    if (!was_refused || !agent.active)
        return false;
    agent_stand_down(STOOD_DOWN_LIMIT);
    errno = errno_before;
    return true;
}

#ifdef ARCH_NEWER_TIMER_GLIBC
#define NEXT_TIMER_CREATE NEXT_OF_VERSION(timer_create, ARCH_NEWER_TIMER_GLIBC, ARCH_FIRST_GLIBC)
#else
#define NEXT_TIMER_CREATE NEXT(timer_create)
#endif

static int create_timer(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    __typeof__(timer_create) *real = NEXT_TIMER_CREATE;
    int saved = errno, result = real(clock, event, timer);
    return make_way(result != 0 && errno == EAGAIN, saved) ? real(clock, event, timer) : result;
}

#ifdef ARCH_NEWER_TIMER_GLIBC
/* The first version has another timer_t, so its callers go past us. */
EXPORT_VERSION(create_timer, timer_in_librt, "timer_create@" ARCH_NEWER_TIMER_GLIBC);
EXPORT_VERSION(create_timer, timer_in_libc, "timer_create@@GLIBC_2.34");
#else
EXPORTED __typeof__(timer_create) timer_create __attribute__((alias("create_timer")));
#endif

EXPORTED int sigqueue(pid_t pid, int number, const union sigval value)
{
    __typeof__(sigqueue) *real = NEXT(sigqueue);
    int saved = errno, result = real(pid, number, value);
    return make_way(result != 0 && errno == EAGAIN, saved) ? real(pid, number, value) : result;
}

/* Our mappings count against the limit on locked memory. */
EXPORTED int mlockall(int flags)
{
    int saved = errno;
    if (agent.ring && !agent.sandboxed && !agent.has_threads &&
        soft_limit(RLIMIT_MEMLOCK) != RLIM_INFINITY)
        unmap_ring(STOOD_DOWN_LOCKING);
    errno = saved;
    return NEXT(mlockall)(flags);
}
