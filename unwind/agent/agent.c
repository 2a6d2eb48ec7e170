/* Writing records, and the life of a process: start, fork, standing down and exit. */
#include "unwind/agent/agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { COMMAND_LIMIT_BYTES = 4096 };

struct agent agent;
THREAD_LOCAL struct agent_thread this_thread;

static char **arguments;

__attribute__((weak)) bool agent_follows_heap;

__attribute__((weak)) void heap_start(void)
{
}

__attribute__((weak)) void heap_stand_down(void)
{
}

/* ThreadSanitizer delivers a signal late, with the registers of the moment that it came. */
extern void thread_sanitizer(void) __asm__("__tsan_init")
    __attribute__((weak, visibility("default")));

uint64_t agent_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    raw_call(SYS_clock_gettime, clock, (long)&now, 0, 0, 0, 0);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

struct record *agent_claim(enum record_kind kind, size_t length)
{
    struct record *record =
        agent.ring ? ring_claim(agent.ring, agent.blocks, sizeof *record + length) : NULL;
    if (record)
        *record = (struct record){
            .length = (uint32_t)(sizeof *record + length),
            .kind = kind,
            .token = agent.token,
            .time_ns = agent_clock_ns(CLOCK_BOOTTIME),
            .pid = agent.outer.pid,
            .tid = this_thread.tid,
            .generation = agent.generation + (agent.unloading ? 1 : 0),
        };
    return record;
}

void agent_publish(struct record *record)
{
    ring_publish(agent.ring, agent.blocks, record);
}

static void say_hello(uint64_t parent_token)
{
    agent.token = agent.ring->sequence++ + 1;
    agent.ring->unloads[agent.outer.pid % RING_BUCKETS]++;
    size_t length = 0, count = 0;
    /* A program may have rewritten its arguments by the time that it forks. */
    bool sends_words = !parent_token && arguments;
    for (; sends_words && arguments[count]; count++) {
        size_t word_bytes = strlen(arguments[count]) + 1;
        if (length + word_bytes > COMMAND_LIMIT_BYTES)
            break;
        length += word_bytes;
    }
    struct record *record = agent_claim(RECORD_HELLO, sizeof(struct hello) + length);
    if (!record)
        return;
    struct hello *hello = (struct hello *)(record + 1);
    *hello = (struct hello){parent_token, (uintptr_t)__libc_stack_end, agent.outer.parent_pid,
                            agent.has_own_pids ? agent.pid : 0};
    char *next = (char *)(hello + 1);
    for (size_t i = 0; i < count; i++)
        next = stpcpy(next, arguments[i]) + 1;
    uint64_t place = this_thread.fork_place;
    ring_publish_at(agent.ring, agent.blocks, record, place ? place : agent.ring->sequence++);
    if (place)
        atomic_compare_exchange_strong(&agent.ring->fork_place, &place, 0);
}

void agent_report_gap(enum stand_down_reason reason)
{
    struct record *record = agent_claim(RECORD_STOOD_DOWN, 0);
    if (record) {
        record->detail = reason;
        agent_publish(record);
    }
}

void agent_stand_down(enum stand_down_reason reason)
{
    /* A vfork child shares these variables with its parent, but not its timers or handlers. */
    if (!agent.active || raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0) != agent.pid ||
        !atomic_exchange(&agent.active, false))
        return;
    threads_stop_timers();
    signals_give_back();
    agent_report_gap(reason);
    heap_stand_down();
}

static void after_fork(void)
{
    if (!agent.active)
        return;
    int saved = errno;
    agent.loader_lock_unsafe |= agent.has_threads;
    agent.has_threads = agent.sampled = false;
    agent.unloading = 0;
    agent.is_fork = true;
    /* daemon and forkpty replace descriptors behind our back. */
    files_forget(0, STDERR_FILENO);
    if (agent.ring->closed || !attach_fork()) {
        agent.active = false;
        agent.ring = NULL;
        signals_give_back();
    } else {
        say_hello(agent.token);
    }
    threads_after_fork();
    errno = saved;
}

void agent_start(void)
{
    static atomic_bool started;
    if (atomic_exchange(&started, true))
        return;
    int saved = errno;
    next_find_all();
    errno = saved;
    agent.sandboxed = seccomp_has_untried_filter();
    if (agent.sandboxed) {
        heap_start();
        return;
    }
    bool can_sample = !thread_sanitizer && threads_prepare();
    bool signal_is_free = signals_take();
    if (attach_program()) {
        say_hello(0);
        modules_publish();
        agent.active = can_sample && signal_is_free && shield_forks() &&
                       pthread_atfork(NULL, NULL, after_fork) == 0;
    }
    if (agent.active) {
        threads_start_first();
    } else {
        if (signal_is_free)
            signals_give_back();
        if (thread_sanitizer)
            agent_report_gap(STOOD_DOWN_SANITIZER);
        else
            agent_report_gap(signal_is_free ? STOOD_DOWN_TIMER : STOOD_DOWN_SIGNAL);
    }
    heap_start();
    errno = saved;
}

/* glibc passes main's arguments to constructors. */
__attribute__((constructor)) static void on_load(int argc, char **argv)
{
    (void)argc;
    arguments = argv;
    agent_start();
}

/* For libraries loaded since the start: the process may be gone before its last sample is read. */
__attribute__((destructor)) static void on_unload(void)
{
    if (agent.active && agent.sampled)
        modules_publish();
    usage_report(true);
}
