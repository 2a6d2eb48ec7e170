/* Gives each thread a timer and a signal stack, and takes them away when it ends.
 *
 * A new thread must not touch the heap here, even through pthread_getattr_np: glibc would give it
 * an arena, and 64 MiB of address space for each thread can break a job under `ulimit -v`. */
#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <threads.h>
#include <time.h>

#include "unwind/agent/agent.h"

enum {
    /* The kernel's frame alone can take 11 KB, and the job's SA_ONSTACK handlers run here too. Most
     * signals go to the first thread. */
    SIGNAL_STACK_BYTES = 128 << 10,
    FIRST_SIGNAL_STACK_BYTES = 1 << 20,
    MAIN_STACK_TRUSTED_BYTES = 8 << 20,
    THREAD_RECORD_BYTES = 8192, /* more than glibc keeps above the thread pointer */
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

static struct timespec as_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

void threads_follow_period(void)
{
    struct schedule *schedule = &this_thread.schedule;
    int id = this_thread.timer_slot ? timers[this_thread.timer_slot - 1] - 1 : -1;
    if (id < 0 || !agent.active)
        return;
    /* The job may have overwritten it, and must not be smothered in signals for that. */
    uint32_t period_us = agent.ring->period_us;
    if (period_us < RING_SHORTEST_PERIOD_US || !schedule_is_stale(schedule, period_us))
        return;
    schedule_set_period(schedule, period_us, agent_clock_ns(CLOCK_BOOTTIME));
    struct itimerspec setting = {.it_interval = as_timespec(schedule_period_ns(schedule)),
                                 .it_value = as_timespec(schedule_next_ns(schedule))};
    raw_call(SYS_timer_settime, id, TIMER_ABSTIME, (long)&setting, 0, 0, 0);
}

/* Returns TIMER_LIMIT if none is free. */
static int claim_slot(int id)
{
    for (int slot = 0; slot < TIMER_LIMIT; slot++) {
        int vacant = 0;
        if (!timers[slot] && atomic_compare_exchange_strong(&timers[slot], &vacant, id + 1))
            return slot;
    }
    return TIMER_LIMIT;
}

static void start_timer(void)
{
    /* A process-wide timer would also interrupt threads that are asleep. */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SAMPLE_SIGNAL,
                             .sigev_value.sival_ptr = &agent};
    event._sigev_un._tid = this_thread.tid;
    int id = 0;
    if (raw_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&id, 0, 0, 0) != 0)
        return;
    int slot = claim_slot(id);
    if (slot == TIMER_LIMIT) {
        raw_call(SYS_timer_delete, id, 0, 0, 0, 0, 0);
        return;
    }
    this_thread.timer_slot = slot + 1;
    signal_stack_choose();
    this_thread.schedule =
        (struct schedule){.cell_start_ns = agent_clock_ns(CLOCK_THREAD_CPUTIME_ID)};
    threads_follow_period();
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    if (this_thread.timer_slot)
        delete_timer(this_thread.timer_slot - 1);
    signal_stack_release();
    this_thread.timer_slot = 0;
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

/* A thread's stack ends with its own record, where the thread pointer points. Between that and the
 * first frames lies only thread-local storage, which may be large. Half of the stack is trusted,
 * since aligning that storage can take much from its top. */
static void find_thread_stack(size_t usable_bytes)
{
    this_thread.stack_low = arch_thread_handle() + THREAD_RECORD_BYTES - usable_bytes / 2;
    this_thread.stack_high = (uintptr_t)__builtin_frame_address(0) + 1024;
}

static void start_this(stack_t signal_stack)
{
    this_thread.tid = (pid_t)raw_call(SYS_gettid, 0, 0, 0, 0, 0, 0);
    signals_adopt_mask();
    if (signal_stack_install(signal_stack) && pthread_setspecific(exit_key, &agent) == 0)
        start_timer();
}

void threads_start_first(void)
{
    if (raw_call(SYS_gettid, 0, 0, 0, 0, 0, 0) == agent.pid)
        find_main_stack();
    start_this(signal_stack_map(FIRST_SIGNAL_STACK_BYTES));
}

/* The child has no timers, and only the thread that forked. */
void threads_after_fork(void)
{
    for (int slot = 0; slot < TIMER_LIMIT; slot++)
        if (timers[slot])
            timers[slot] = 0;
    this_thread.timer_slot = 0;
    signal_stack_forget_claims();
    if (agent.active &&
        (this_thread.own_stack.ss_sp || signal_stack_install(signal_stack_map(SIGNAL_STACK_BYTES))))
        start_timer();
}

struct launch {
    union {
        void *(*posix)(void *);
        int (*standard)(void *);
    } function;
    void *argument;
    bool signal_blocked;
    size_t usable_bytes; /* of its stack */
    stack_t signal_stack;
};

static size_t usable_stack_bytes(const pthread_attr_t *attributes)
{
    pthread_attr_t usual;
    size_t bytes = 0, guard_bytes = 0;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(attributes ? attributes : &usual, &bytes);
    /* Older releases of glibc take the guard out of the stack. */
    pthread_attr_getguardsize(attributes ? attributes : &usual, &guard_bytes);
    pthread_attr_destroy(&usual);
    return bytes > guard_bytes ? bytes - guard_bytes : 0;
}

/* It lies at the top of the new thread's signal stack. NULL if the thread is to start as if we were
 * not here. */
static struct launch *prepare_launch(const pthread_attr_t *attributes, void *argument)
{
    int saved = errno;
    agent_start();
    agent.has_threads = true;
    stack_t stack = agent.active ? signal_stack_map(SIGNAL_STACK_BYTES) : (stack_t){0};
    errno = saved;
    if (!stack.ss_sp)
        return NULL;
    struct launch *launch = (struct launch *)((char *)stack.ss_sp + stack.ss_size) - 1;
    *launch = (struct launch){.argument = argument,
                              .signal_blocked = this_thread.signal_blocked,
                              .usable_bytes = usable_stack_bytes(attributes),
                              .signal_stack = stack};
    return launch;
}

static __attribute__((noinline)) struct launch enter_thread(const struct launch *prepared)
{
    int saved = errno;
    struct launch launch = *prepared;
    this_thread.signal_blocked = launch.signal_blocked;
    find_thread_stack(launch.usable_bytes);
    start_this(launch.signal_stack);
    errno = saved;
    return launch;
}

static void *start_posix(void *prepared)
{
    struct launch launch = enter_thread(prepared);
    return launch.function.posix(launch.argument);
}

static int start_standard(void *prepared)
{
    struct launch launch = enter_thread(prepared);
    return launch.function.standard(launch.argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*function)(void *), void *argument)
{
    struct launch *launch = prepare_launch(attributes, argument);
    if (launch)
        launch->function.posix = function;
    int result = NEXT(pthread_create)(thread, attributes, launch ? start_posix : function,
                                      launch ? launch : argument);
    if (result != 0 && launch)
        signal_stack_unmap(launch->signal_stack);
    return result;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    struct launch *launch = prepare_launch(NULL, argument);
    if (launch)
        launch->function.standard = function;
    int result =
        NEXT(thrd_create)(thread, launch ? start_standard : function, launch ? launch : argument);
    if (result != thrd_success && launch)
        signal_stack_unmap(launch->signal_stack);
    return result;
}
