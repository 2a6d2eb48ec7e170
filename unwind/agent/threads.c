/* Gives each thread a timer and a signal stack, and takes them away when it ends. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <threads.h>
#include <time.h>

#include "unwind/agent/agent.h"

enum {
    TIMER_LIMIT = 8192,
    GUARD_BYTES = 4096,
    /* The kernel's frame alone can take 11 KB, and the job's handlers may run here too. */
    SIGNAL_STACK_BYTES = 128 << 10,
    MAPPING_BYTES = GUARD_BYTES + SIGNAL_STACK_BYTES + sizeof(struct python_reader),
    ROOMY_STACK_BYTES = 32 << 10,
    MAIN_STACK_TRUSTED_BYTES = 8 << 20,
};

/* Each timer's id plus one, where any thread can find them all without a lock. */
static atomic_int timers[TIMER_LIMIT];
static pthread_key_t exit_key;

static void delete_timer(int slot)
{
    int id = timers[slot] ? atomic_exchange(&timers[slot], 0) : 0;
    if (id)
        raw_call(SYS_timer_delete, id - 1, 0, 0, 0, 0, 0);
}

void threads_stop_timers(void)
{
    for (int slot = 0; slot < TIMER_LIMIT; slot++)
        delete_timer(slot);
}

static void start_timer(void)
{
    /* A process-wide timer would also interrupt threads that are asleep. */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SAMPLE_SIGNAL,
                             .sigev_value.sival_ptr = &agent};
    event._sigev_un._tid = this_thread.tid;
    int id = 0, slot = 0;
    if (raw_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&id, 0, 0, 0) != 0)
        return;
    for (int vacant = 0;
         slot < TIMER_LIMIT &&
         (timers[slot] || !atomic_compare_exchange_strong(&timers[slot], &vacant, id + 1));
         vacant = 0)
        slot++;
    if (slot == TIMER_LIMIT) {
        raw_call(SYS_timer_delete, id, 0, 0, 0, 0, 0);
        return;
    }
    this_thread.timer_slot = slot + 1;
    /* A random first expiry gives a short-lived thread its fair chance of a sample. */
    uint64_t first_ns = 1 + (agent_now_ns() * 0x9e3779b97f4a7c15U >> 20) % agent.period_ns;
    struct itimerspec schedule = {
        {(time_t)(agent.period_ns / 1000000000), (long)(agent.period_ns % 1000000000)},
        {(time_t)(first_ns / 1000000000), (long)(first_ns % 1000000000)},
    };
    if (agent.active)
        raw_call(SYS_timer_settime, id, 0, (long)&schedule, 0, 0, 0);
}

static long set_signal_stack(const stack_t *stack, stack_t *old)
{
    return raw_call(SYS_sigaltstack, (long)stack, (long)old, 0, 0, 0, 0);
}

/* The job's own signal stack serves if it has room for our handler on top of one of its own. */
static long choose_signal_stack(const stack_t *wanted)
{
    stack_t ours = {.ss_sp = this_thread.memory + GUARD_BYTES, .ss_size = SIGNAL_STACK_BYTES};
    bool roomy = !(wanted->ss_flags & SS_DISABLE) && wanted->ss_size >= ROOMY_STACK_BYTES;
    return set_signal_stack(roomy ? wanted : &ours, NULL);
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    stack_t real = {0}, shown = this_thread.signal_stack;
    /* The kernel is the judge of whether the request is valid. */
    long result = set_signal_stack(stack, &real);
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    if (this_thread.memory && stack) {
        set_signal_stack(NULL, &this_thread.signal_stack);
        choose_signal_stack(&this_thread.signal_stack);
    }
    if (!(shown.ss_flags & SS_DISABLE))
        shown.ss_flags |= real.ss_flags & SS_ONSTACK;
    if (old)
        *old = this_thread.memory && real.ss_sp == this_thread.memory + GUARD_BYTES ? shown : real;
    return 0;
}

static bool make_signal_stack(void)
{
    char *memory = mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    mprotect(memory, GUARD_BYTES, PROT_NONE);
    this_thread.memory = memory;
    this_thread.python_reader = (struct python_reader *)(memory + GUARD_BYTES + SIGNAL_STACK_BYTES);
    set_signal_stack(NULL, &this_thread.signal_stack);
    return choose_signal_stack(&this_thread.signal_stack) == 0;
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    if (this_thread.timer_slot)
        delete_timer(this_thread.timer_slot - 1);
    this_thread.timer_slot = 0;
    /* This fails if the thread is leaving from a handler on our stack, which must then stay. */
    if (this_thread.memory && set_signal_stack(&this_thread.signal_stack, NULL) == 0) {
        this_thread.python_reader = NULL;
        munmap(this_thread.memory, MAPPING_BYTES);
        this_thread.memory = NULL;
    }
}

bool threads_prepare(void)
{
    return pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static void find_main_stack(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    /* Half, since the limit also covers the arguments and the environment. */
    uintptr_t depth = limit.rlim_cur / 2 < MAIN_STACK_TRUSTED_BYTES ? limit.rlim_cur / 2
                                                                    : MAIN_STACK_TRUSTED_BYTES;
    this_thread.stack_high = (uintptr_t)__libc_stack_end + 2 * sizeof(void *);
    this_thread.stack_low = this_thread.stack_high - depth;
}

static void find_thread_stack(void)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
        /* Above the first frames lies only thread-local storage, which may be large. */
        uintptr_t high = (uintptr_t)low + size, above_us = (uintptr_t)&attributes + 1024;
        this_thread.stack_low = (uintptr_t)low;
        this_thread.stack_high = above_us > (uintptr_t)low && above_us < high ? above_us : high;
    }
    pthread_attr_destroy(&attributes);
}

void threads_start_this(bool is_first)
{
    this_thread.tid = (pid_t)raw_call(SYS_gettid, 0, 0, 0, 0, 0, 0);
    if (is_first && this_thread.tid == agent.pid)
        find_main_stack();
    else if (!is_first)
        find_thread_stack();
    signals_adopt_mask();
    if (pthread_setspecific(exit_key, &agent) == 0 && make_signal_stack())
        start_timer();
}

/* The child has no timers, and only the thread that forked. */
void threads_after_fork(void)
{
    for (int slot = 0; slot < TIMER_LIMIT; slot++)
        if (timers[slot])
            timers[slot] = 0;
    this_thread.timer_slot = 0;
    if (agent.active && (this_thread.memory || make_signal_stack()))
        start_timer();
}

struct launch {
    union {
        void *(*posix)(void *);
        int (*standard)(void *);
    } function;
    void *argument;
    bool signal_blocked;
};

/* NULL if the thread is to start as if we were not here. */
static struct launch *prepare_launch(void *argument)
{
    agent_start();
    agent.has_threads = true;
    struct launch *launch = agent.active ? malloc(sizeof *launch) : NULL;
    if (launch)
        *launch =
            (struct launch){.argument = argument, .signal_blocked = this_thread.signal_blocked};
    return launch;
}

static __attribute__((noinline)) struct launch enter_thread(struct launch *allocated)
{
    int saved = errno;
    struct launch launch = *allocated;
    free(allocated);
    this_thread.signal_blocked = launch.signal_blocked;
    threads_start_this(false);
    errno = saved;
    return launch;
}

static void *start_posix(void *allocated)
{
    struct launch launch = enter_thread(allocated);
    return launch.function.posix(launch.argument);
}

static int start_standard(void *allocated)
{
    struct launch launch = enter_thread(allocated);
    return launch.function.standard(launch.argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*function)(void *), void *argument)
{
    struct launch *launch = prepare_launch(argument);
    if (launch)
        launch->function.posix = function;
    int result = NEXT(pthread_create)(thread, attributes, launch ? start_posix : function,
                                      launch ? launch : argument);
    if (result != 0)
        free(launch);
    return result;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    struct launch *launch = prepare_launch(argument);
    if (launch)
        launch->function.standard = function;
    int result =
        NEXT(thrd_create)(thread, launch ? start_standard : function, launch ? launch : argument);
    if (result != thrd_success)
        free(launch);
    return result;
}
