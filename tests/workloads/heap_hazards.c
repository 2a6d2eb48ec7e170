/* heap_hazards CASE,... HOLD_S: allocates in ways that a heap profiler could break, and prints what
 * it sees. It then holds HELD_MIB from each of the functions named hold_*, for HOLD_S. */
#include "workload.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/time.h>

#define SAY(...) dprintf(STDOUT_FILENO, __VA_ARGS__)
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { HELD_MIB = 32, SMALL_BYTES = 1024, THREADS = 3 };

static void *filled(void *block, size_t length)
{
    CHECK(block && block != MAP_FAILED);
    memset(block, 7, length);
    KEEP(block);
    return block;
}

static void *map(size_t length)
{
    return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static NOINLINE void hold_large(void)
{
    filled(malloc(HELD_MIB * MIB), HELD_MIB * MIB);
}

static NOINLINE void hold_small(void)
{
    for (size_t i = 0; i < HELD_MIB * MIB / SMALL_BYTES; i++)
        filled(malloc(SMALL_BYTES), SMALL_BYTES);
}

static NOINLINE void hold_mapped(void)
{
    filled(map(HELD_MIB * MIB), HELD_MIB * MIB);
}

static NOINLINE void let_go(void)
{
    for (int i = 0; i < 20000; i++)
        free(filled(malloc(SMALL_BYTES), SMALL_BYTES));
    free(filled(malloc(4 * MIB), 4 * MIB));
}

/* What each call returns, and what it leaves in errno */

static void show(const char *call, const void *result, size_t alignment)
{
    int error = errno;
    bool failed = !result || result == MAP_FAILED;
    SAY("%s: %s, errno %d\n", call,
        failed                          ? "failed"
        : (uintptr_t)result % alignment ? "askew"
                                        : "aligned",
        error);
}

#define SHOW(call, alignment)            \
    ({                                   \
        errno = EDOM;                    \
        void *volatile result_ = (call); \
        show(#call, result_, alignment); \
        result_;                         \
    })
#define SHOW_STATUS(call)                                  \
    do {                                                   \
        errno = EDOM;                                      \
        int status_ = (call), error_ = errno;              \
        SAY("%s: %d, errno %d\n", #call, status_, error_); \
    } while (0)

/* Keeps the compiler from knowing what the calls do. */
static void *(*volatile resize)(void *, size_t) = realloc;
static void (*volatile release)(void *) = free;

static void succeed(size_t length)
{
    void *aligned = NULL;
    SHOW_STATUS(posix_memalign(&aligned, 4096, length));
    char *blocks[] = {aligned,
                      SHOW(calloc(length, 1), 8),
                      SHOW(malloc(length), 8),
                      SHOW(resize(NULL, length), 8),
                      SHOW(reallocarray(NULL, length, 1), 8),
                      SHOW(memalign(256, length), 256),
                      SHOW(aligned_alloc(64, length), 64),
                      SHOW(valloc(length), 4096)};
    CHECK(!blocks[1][0] && memcmp(blocks[1], blocks[1] + 1, length - 1) == 0);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        CHECK(malloc_usable_size(blocks[i]) >= length);
        blocks[i][length - 1] = 5;
        char *grown = SHOW(resize(blocks[i], 2 * length), 8);
        SHOW_STATUS(grown[length - 1] == 5);
        SHOW_STATUS((release(grown), 0));
    }
}

static void fail(void)
{
    volatile size_t huge = SIZE_MAX / 2 - MIB;
    void *untouched = &untouched, *kept = filled(malloc(2 * MIB), 2 * MIB), *mapped = map(MIB);
    SHOW(malloc(huge), 1);
    SHOW(calloc(huge, 4), 1);
    SHOW(resize(kept, huge), 1);
    SHOW(reallocarray(NULL, huge, 4), 1);
    SHOW(memalign(64, huge), 1);
    SHOW_STATUS(posix_memalign(&untouched, 64, huge));
    SHOW_STATUS(posix_memalign(&untouched, 3, MIB));
    SHOW_STATUS(untouched == &untouched);
    SHOW(map(huge), 1);
    SHOW(map(0), 1);
    SHOW(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE, -1, 0), 1);
    SHOW(mremap(mapped, MIB, huge, MREMAP_MAYMOVE), 1);
    SHOW_STATUS(munmap((char *)mapped + 1, MIB));
    SHOW_STATUS(munmap(mapped, MIB));
    SHOW(sbrk((intptr_t)huge / 2), 1);
    SHOW_STATUS((release(NULL), 0));
    SHOW(resize(kept, 0), 1);
}

static void keeps_contracts(void)
{
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_function"));
    for (size_t length = 64; length <= MIB; length *= 128)
        succeed(length);
    fail();
    char *from = filled(map(MIB), MIB), *to = map(2 * MIB);
    CHECK(mremap(from, MIB, 2 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to && *to == 7);
    CHECK(munmap(to, 2 * MIB) == 0);
    SAY("%s\n", dlerror() ? "the loader's error is kept" : "it is gone");
}

/* Threads and forks */

static atomic_bool over;

static void churn_once(unsigned turn)
{
    size_t length = (size_t)16 << turn % 18;
    char *block = malloc(length);
    CHECK(block);
    *block = (char)turn;
    block = resize(block, 2 * length);
    CHECK(block && *block == (char)turn);
    release(block);
    if (turn % 16 == 0)
        CHECK(munmap(map(MIB), MIB) == 0);
}

static void *churn(void *unused)
{
    for (unsigned turn = 0; !over; turn++) {
        churn_once(turn);
        if (turn % 32 == 0)
            usleep(2000);
    }
    return unused;
}

static void forks_among_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0);
    for (int i = 0; i < 12; i++) {
        if (in_child()) {
            for (unsigned turn = 12; turn < 18; turn++)
                churn_once(turn);
            _exit(0);
        }
        reap_all();
    }
    over = true;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void churn_at_the_end(void *key)
{
    static int rounds;
    churn_once(17);
    /* Comes again after every other destructor. */
    if (++rounds < 4)
        pthread_setspecific(*(pthread_key_t *)key, key);
}

/* No allocation is a point of cancellation. */
static void *allocate_when_cancelled(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    pthread_cancel(pthread_self());
    for (unsigned turn = 0; turn < 100; turn++)
        churn_once(turn);
    return NULL;
}

static void ends_a_thread(void)
{
    pthread_key_t key;
    pthread_t thread;
    void *result;
    CHECK(pthread_key_create(&key, churn_at_the_end) == 0 &&
          pthread_create(&thread, NULL, allocate_when_cancelled, &key) == 0 &&
          pthread_join(thread, &result) == 0);
    SAY("%s\n", result ? "cancelled" : "returned");
}

/* Before any library's constructor */

static void *early[2];

static void before_constructors(int argc, char **argv)
{
    if (argc > 1 && strstr(argv[1], "starts_early")) {
        early[0] = resize(calloc(1, 100), 2 * MIB);
        early[1] = filled(map(MIB), MIB);
        churn_once(16);
    }
}
__attribute__((section(".preinit_array"),
               used)) static void (*at_the_start)(int, char **) = before_constructors;

static void starts_early(void)
{
    release(filled(resize(early[0], 3 * MIB), 3 * MIB));
    CHECK(munmap(early[1], MIB) == 0);
}

/* Signal handlers and small stacks */

static volatile sig_atomic_t alarms;

/* Unlike malloc, these calls take no lock, so they may interrupt it. */
static void map_in_handler(int number)
{
    int saved = errno;
    CHECK(number && munmap(map(MIB), MIB) == 0);
    alarms++;
    errno = saved;
}

static void allocate_in_handler(int number)
{
    (void)number;
    churn_once(16);
}

static void allocates_in_handlers(void)
{
    enum { GUARD_BYTES = 64 << 10 };
    size_t length = 24 << 10;
    char *stack = map(GUARD_BYTES + length);
    CHECK(mprotect(stack, GUARD_BYTES, PROT_NONE) == 0 &&
          sigaltstack(&(stack_t){stack + GUARD_BYTES, 0, length}, NULL) == 0);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = allocate_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = map_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (unsigned turn = 0; alarms < 50; turn++)
        churn_once(turn);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static NOINLINE void churn_below(size_t bytes)
{
    char filler[bytes];
    KEEP(filler);
    churn_once(16);
    KEEP(filler);
}

static void *nearly_overflow(void *unused)
{
    enum { LEFT_BYTES = 1536 };
    pthread_attr_t attributes;
    void *low;
    size_t length;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0 &&
          pthread_attr_getstack(&attributes, &low, &length) == 0);
    churn_below((size_t)((char *)&length - (char *)low) - LEFT_BYTES);
    return unused;
}

static void has_a_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    churn_once(16); /* binds the symbols, which takes stack */
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)sysconf(_SC_THREAD_STACK_MIN)) == 0 &&
          pthread_create(&thread, &attributes, nearly_overflow, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
}

/* Under `ulimit -v`: all but 2% of the limit, and what the program itself needs, is there. */
static void fills_its_limit(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY);
    void *most = SHOW(malloc(limit.rlim_cur - limit.rlim_cur / 50 - 4 * MIB), 8);
    SHOW(malloc(limit.rlim_cur / 2), 8);
    release(most);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(keeps_contracts), CASE(forks_among_threads),   CASE(ends_a_thread),
                 CASE(starts_early),    CASE(allocates_in_handlers), CASE(has_a_small_stack),
                 CASE(fills_its_limit)};
    CHECK(argc == 3);
    for (char *name, *names = argv[1]; (name = strsep(&names, ","));) {
        size_t i = 0;
        while (strcmp(cases[i].name, name) != 0)
            CHECK(++i < sizeof cases / sizeof *cases);
        cases[i].run();
    }
    double hold_s = strtod(argv[2], NULL);
    if (hold_s > 0) {
        let_go();
        hold_large();
        hold_small();
        hold_mapped();
        usleep((useconds_t)(hold_s * 1e6));
    }
    SAY("done\n");
    return 3;
}
