/* Programs whose memory has known holders, for --heap. Each function holds what its name says. */
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "workload.h"

static char table[24 << 20], unused_table[64 << 20];
static void *volatile sink;

/* So that no call is a tail call, and no allocation is optimised away. */
static inline char *kept(void *block)
{
    CHECK(block && block != MAP_FAILED);
    sink = block;
    return block;
}

/* Until the test has seen what it wants, and closes standard input. */
static void hold(void)
{
    char byte;
    CHECK(write(STDOUT_FILENO, "holding\n", 8) == 8);
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static inline char *map(double mib)
{
    return mmap(NULL, bytes(mib), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static NOINLINE char *large_40(void)
{
    char *block = kept(malloc(bytes(40)));
    dirty(block, 40);
    return block;
}

static NOINLINE void medium_32(void)
{
    for (int i = 0; i < 32; i++)
        dirty(kept(malloc(MIB)), 1);
}

static NOINLINE void quarter_touched_20(void)
{
    dirty(kept(calloc(80, MIB)), 20);
}

static NOINLINE void every_fourth_page_16(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *block = kept(map(64));
    for (size_t i = 0; i < bytes(64); i += 4 * page)
        block[i] = 1;
}

static NOINLINE void untouched_0(void)
{
    kept(malloc(bytes(500)));
}

static NOINLINE void only_read_0(void)
{
    volatile char *block = kept(map(48));
    for (size_t i = 0; i < bytes(48); i += 4096)
        (void)block[i];
}

static NOINLINE void middle_unmapped_12(void)
{
    char *block = kept(map(20));
    dirty(block, 20);
    CHECK(munmap(block + bytes(4), bytes(8)) == 0);
}

static NOINLINE void given_back_0(void)
{
    char *block = kept(map(16));
    dirty(block, 16);
    usleep(150000);
    CHECK(madvise(block, bytes(16), MADV_DONTNEED) == 0);
}

static NOINLINE void resized_18(void)
{
    char *block = kept(malloc(bytes(2)));
    dirty(kept(realloc(block, bytes(18))), 18);
}

static NOINLINE void needle_in_haystack_10(void)
{
    dirty(kept(mmap(NULL, bytes(3000), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) +
              bytes(1234),
          10);
}

/* A later block keeps the allocator from giving these back. */
static NOINLINE void freed_0(void)
{
    enum { COUNT = 20 << 4 };
    char *blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        dirty(blocks[i] = kept(malloc(MIB / 16)), 1.0 / 16);
    kept(malloc(MIB / 16));
    for (int i = 0; i < COUNT; i++)
        free(blocks[i]);
}

static void *use_stack(void *barrier)
{
    dirty(alloca(bytes(14)), 14);
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void start_deep_thread(void)
{
    static pthread_barrier_t barrier;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes(32));
    CHECK(pthread_create(&thread, &attributes, use_stack, &barrier) == 0);
    pthread_barrier_wait(&barrier);
}

static void kinds(char **arguments)
{
    (void)arguments;
    given_back_0();
    large_40();
    medium_32();
    quarter_touched_20();
    every_fourth_page_16();
    untouched_0();
    only_read_0();
    middle_unmapped_12();
    resized_18();
    needle_in_haystack_10();
    dirty(table, 24);
    sink = unused_table;
    start_deep_thread();
    touch(22, MAP_SHARED);
    freed_0();
    hold();
}

static NOINLINE char *half_rewritten_64(void)
{
    char *block = kept(malloc(bytes(32)));
    dirty(block, 32);
    return block;
}

static NOINLINE void workers_own_48(void)
{
    dirty(kept(malloc(bytes(24))), 24);
}

/* Two workers share the parent's blocks, and each rewrites half of one. */
static void pool(char **arguments)
{
    (void)arguments;
    only_read_0();
    large_40();
    dirty(table, 24);
    char *rewritten = half_rewritten_64();
    usleep(150000);
    for (int i = 0; i < 2; i++) {
        if (in_child()) {
            dirty(rewritten, 16);
            workers_own_48();
            hold();
            _exit(0);
        }
    }
    reap_all();
}

/* Its peak lasts no time at all. */
static void spike(char **arguments)
{
    medium_32();
    untouched_0();
    usleep(900000);
    char *block = large_40();
    if (strcmp(arguments[0], "killed") == 0)
        raise(SIGKILL);
    if (strcmp(arguments[0], "freed") == 0) {
        free(block);
        usleep(500000);
    }
}

static void *tell_tid_and_wait(void *descriptor)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, NSIG / 8) == 0);
    pid_t tid = (pid_t)syscall(SYS_gettid);
    CHECK(write(*(int *)descriptor, &tid, sizeof tid) == sizeof tid);
    for (;;)
        pause();
    return NULL;
}

/* A large process takes seconds to end, and shows no memory meanwhile. So does this one, since it
 * cannot be reaped while a tracer holds one of its threads. Says if tracing is refused. */
static void slow_end(char **arguments)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    if (in_child()) {
        pid_t tid;
        close(ends[1]);
        CHECK(read(ends[0], &tid, sizeof tid) == sizeof tid);
        if (ptrace(PTRACE_SEIZE, tid, NULL, NULL)) {
            puts("refused");
            exit(0);
        }
        CHECK(read(ends[0], &tid, sizeof tid) == 0);
        usleep(900000);
        _exit(0);
    }
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, tell_tid_and_wait, &ends[1]) == 0);
    spike(arguments);
    exit(0);
}

static NOINLINE void filled_40(void)
{
    char *block = kept(malloc(bytes(40)));
    for (int mib = 0; mib < 40; mib++) {
        usleep(40000);
        dirty(block + bytes(mib), 1);
    }
    free(block);
}

/* Its peak is the moment at which a block that took many samples to fill is freed. */
static void filling(char **arguments)
{
    (void)arguments;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    medium_32();
    untouched_0();
    filled_40();
    usleep(400000);
}

static NOINLINE void grows(void)
{
    dirty(kept(malloc(bytes(2))), 2);
}

/* Prints how many MiB it has grown by. */
static void growing(char **arguments)
{
    (void)arguments;
    medium_32();
    for (int mib = 2; mib <= 400; mib += 2) {
        grows();
        dprintf(STDOUT_FILENO, "%d\n", mib);
        usleep(50000);
    }
}

/* Replaces blocks, in a ring of them, that many times. */
static void churn(char **arguments)
{
    static char *ring[512];
    for (long i = 0; i < atol(arguments[0]); i++) {
        free(ring[i % 512]);
        ring[i % 512] = kept(malloc(1000 + (size_t)i * 7919 % 100000));
        *ring[i % 512] = 1;
    }
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {
        CASE(kinds),   CASE(pool),    CASE(spike), CASE(slow_end),
        CASE(filling), CASE(growing), CASE(churn), {0}};
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    return run_case(cases, argc, argv);
}
