/* Attaching to the ring, and the life of a process: start, fork, standing down and exit. */
#include "unwind/agent/agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { COMMAND_LIMIT_BYTES = 4096 };

struct agent agent;
THREAD_LOCAL struct agent_thread this_thread;

static char **arguments;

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
            .pid = agent.pid,
            .tid = this_thread.tid,
            .generation = agent.generation + (agent.unloading ? 1 : 0),
        };
    return record;
}

void agent_publish(struct record *record)
{
    ring_publish(agent.ring, agent.blocks, record);
}

/* The sampler's pid may be another program's by now, and opening its files could disturb it. */
static int open_ring(const char *address, size_t path_length)
{
    static const char expected[] = "/memfd:" RING_NAME;
    char path[64] = "", target[sizeof expected] = "";
    if (path_length >= sizeof path)
        return -1;
    memcpy(path, address, path_length);
    raw_call(SYS_readlinkat, AT_FDCWD, (long)path, (long)target, sizeof target - 1, 0, 0);
    if (strcmp(target, expected) != 0)
        return -1;
    return (int)raw_call(SYS_openat, AT_FDCWD, (long)path, O_RDWR | O_CLOEXEC, 0, 0, 0);
}

static uint64_t parse_key(const char *text)
{
    uint64_t key = 0;
    for (; *text; text++)
        key = 16 * key + (uint64_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
    return key;
}

/* Under a limit on address space, which may have been set since the launch, this process maps only
 * the first part of the ring. */
static bool map_ring(int descriptor, uint64_t key)
{
    uint32_t all_words = 0;
    raw_call(SYS_pread64, descriptor, (long)&all_words, sizeof all_words,
             offsetof(struct ring, words), 0, 0);
    long file_bytes = raw_call(SYS_lseek, descriptor, 0, SEEK_END, 0, 0, 0);
    if (!all_words || file_bytes != (long)ring_bytes(all_words))
        return false;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    uint32_t words = ring_words_within(limit.rlim_cur, all_words);
    size_t bytes = ring_header_bytes(all_words) + (size_t)words * RING_WORD_BYTES;
    struct ring *ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (ring == MAP_FAILED)
        return false;
    if (ring->magic != RING_MAGIC || ring->key != key || ring->closed) {
        munmap(ring, bytes);
        return false;
    }
    /* Other processes' stacks have no place in this one's core file. */
    madvise(ring, bytes, MADV_DONTDUMP);
    agent.ring = ring;
    agent.blocks = (struct ring_blocks){(char *)ring + ring_header_bytes(all_words), words};
    agent.mapped_bytes = bytes;
    agent.may_read_memory = ring->may_read_memory;
    return true;
}

/* Keeps a mapping and no descriptor, since jobs close descriptors that they do not know. */
static bool attach(void)
{
    const char *address = getenv(RING_VARIABLE), *space = address ? strchr(address, ' ') : NULL;
    int descriptor = space ? open_ring(address, (size_t)(space - address)) : -1;
    if (descriptor < 0)
        return false;
    bool mapped = map_ring(descriptor, parse_key(space + 1));
    raw_call(SYS_close, descriptor, 0, 0, 0, 0, 0);
    return mapped;
}

static void say_hello(uint64_t parent_token)
{
    agent.pid = this_thread.tid = (pid_t)raw_call(SYS_getpid, 0, 0, 0, 0, 0, 0);
    agent.token = agent.ring->sequence++ + 1;
    agent.ring->unloads[agent.pid % RING_BUCKETS]++;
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
    *hello = (struct hello){parent_token, (uintptr_t)__libc_stack_end,
                            (pid_t)raw_call(SYS_getppid, 0, 0, 0, 0, 0, 0), 0};
    char *next = (char *)(hello + 1);
    for (size_t i = 0; i < count; i++)
        next = stpcpy(next, arguments[i]) + 1;
    agent_publish(record);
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
}

static void after_fork(void)
{
    if (!agent.active)
        return;
    int saved = errno;
    agent.loader_lock_unsafe |= agent.has_threads;
    agent.has_threads = agent.sampled = false;
    agent.unloading = 0;
    /* In a new pid namespace, our pids would mean nothing to the sampler. */
    if (agent.ring->closed || raw_call(SYS_getppid, 0, 0, 0, 0, 0, 0) == 0) {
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
    exec_prepare();
    errno = saved;
    agent.sandboxed = seccomp_has_untried_filter();
    if (agent.sandboxed)
        return;
    bool can_sample = !thread_sanitizer && threads_prepare();
    bool signal_is_free = signals_take();
    if (attach()) {
        say_hello(0);
        modules_publish();
        agent.active = can_sample && signal_is_free && pthread_atfork(NULL, NULL, after_fork) == 0;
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
}
