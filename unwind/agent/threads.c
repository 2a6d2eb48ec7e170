/* Gives each thread a timer and a signal stack, and takes them away when it ends.
 *
 * A new thread must not touch the heap here, even through pthread_getattr_np: glibc would give it
 * an arena, and 64 MiB of address space for each thread can break a job under `ulimit -v`. */
#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

#include "unwind/agent/agent.h"

enum {
    MAIN_STACK_KNOWN_BYTES = 8 << 20,
    THREAD_RECORD_BYTES = 8192, /* more than glibc keeps above the thread pointer */
};

/* Each timer's id plus one, where any thread can find them all without a lock. */
static atomic_int timers[TIMER_LIMIT];
static atomic_int timer_count;
static pthread_key_t exit_key;
static uint32_t tick_us;

static void delete_timer(int slot)
{
    int id = timers[slot] ? atomic_exchange(&timers[slot], 0) : 0;
    if (id) {
        raw_call(SYS_timer_delete, id - 1, 0, 0, 0, 0, 0);
        timer_count--;
    }
}

int threads_count_timers(void)
{
    return timer_count;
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

/* -1 if it has none. */
static int own_timer(void)
{
    return this_thread.timer_slot ? timers[this_thread.timer_slot - 1] - 1 : -1;
}

void threads_pause_timer(void)
{
    raw_call(SYS_timer_settime, own_timer(), 0, (long)&(struct itimerspec){0}, 0, 0, 0);
}

void threads_resume_timer(void)
{
    const struct schedule *schedule = &this_thread.schedule;
    struct itimerspec setting = {.it_interval = as_timespec(schedule_period_ns(schedule)),
                                 .it_value = as_timespec(schedule_next_ns(schedule))};
    raw_call(SYS_timer_settime, own_timer(), TIMER_ABSTIME, (long)&setting, 0, 0, 0);
}

void threads_follow_period(void)
{
    struct schedule *schedule = &this_thread.schedule;
    int id = own_timer();
    if (id < 0 || !agent.active)
        return;
    /* The job may have overwritten it, and must not be smothered in signals for that. */
    uint32_t period_us = agent.ring->period_us;
    if (period_us < RING_SHORTEST_PERIOD_US || !schedule_is_stale(schedule, period_us))
        return;
    if (schedule_wants_opening(schedule, tick_us)) {
        schedule_open(schedule, period_us, tick_us, agent_clock_ns(CLOCK_BOOTTIME));
        /* Long enough not to have passed before the call returns, which would fire it at once. */
        struct itimerspec next_tick = {as_timespec((uint64_t)period_us * 1000), {0, 5000}};
        raw_call(SYS_timer_settime, id, 0, (long)&next_tick, 0, 0, 0);
        return;
    }
    schedule_set_period(schedule, period_us, agent_clock_ns(CLOCK_BOOTTIME));
    threads_resume_timer();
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

/* `used_ns` is what the thread's CPU clock already shows. */
static void start_timer(uint64_t used_ns)
{
    /* A process-wide timer would also interrupt threads that are asleep. */
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SAMPLE_SIGNAL,
                             .sigev_value.sival_ptr = &agent};
    event._sigev_un._tid = this_thread.tid;
    int id = 0;
    if (!limits_allow_timer() ||
        raw_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&id, 0, 0, 0) != 0)
        return;
    int slot = claim_slot(id);
    if (slot == TIMER_LIMIT) {
        raw_call(SYS_timer_delete, id, 0, 0, 0, 0, 0);
        return;
    }
    this_thread.timer_slot = slot + 1;
    timer_count++;
    this_thread.schedule = (struct schedule){.cell_start_ns = used_ns};
    threads_follow_period();
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    agent.busy++;
    if (this_thread.timer_slot)
        delete_timer(this_thread.timer_slot - 1);
    if (!agent.sandboxed)
        signal_stack_release();
    agent.busy--;
    this_thread.timer_slot = 0;
}

bool threads_prepare(void)
{
    struct timespec tick = {0};
    raw_call(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, (long)&tick, 0, 0, 0, 0);
    tick_us = (uint32_t)(tick.tv_nsec / 1000);
    return pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static void find_main_stack(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    /* Half, since the limit also covers the arguments and the environment. */
    uintptr_t depth =
        limit.rlim_cur / 2 < MAIN_STACK_KNOWN_BYTES ? limit.rlim_cur / 2 : MAIN_STACK_KNOWN_BYTES;
    this_thread.stack_high = (uintptr_t)__libc_stack_end + 2 * sizeof(void *);
    this_thread.stack_low = this_thread.stack_high - depth;
}

/* A thread's stack ends with its own record, where the thread pointer points. Between that and the
 * first frames lies only thread-local storage, which may be large. Half of the stack is counted,
 * since aligning that storage can take much from its top. */
static void find_thread_stack(size_t usable_bytes)
{
    this_thread.stack_low = arch_thread_handle() + THREAD_RECORD_BYTES - usable_bytes / 2;
    this_thread.stack_high = (uintptr_t)__builtin_frame_address(0) + 1024;
}

static void start_this(stack_t signal_stack, bool mask_is_ours, uint64_t used_ns)
{
    this_thread.tid = (pid_t)raw_call(SYS_gettid, 0, 0, 0, 0, 0, 0);
    masks_adopt(mask_is_ours);
    if (signal_stack_install(signal_stack) && pthread_setspecific(exit_key, &agent) == 0)
        start_timer(used_ns);
}

void threads_start_first(void)
{
    if (raw_call(SYS_gettid, 0, 0, 0, 0, 0, 0) == agent.pid)
        find_main_stack();
    signals_adopt_handlers();
    start_this(signal_stack_map(), false, agent_clock_ns(CLOCK_THREAD_CPUTIME_ID));
    limits_follow();
}

/* The child has no timers, and only the thread that forked. */
void threads_after_fork(void)
{
    for (int slot = 0; slot < TIMER_LIMIT; slot++)
        if (timers[slot])
            timers[slot] = 0;
    this_thread.timer_slot = 0;
    timer_count = 0;
    agent.busy = 0;
    if (agent.active && (this_thread.own_stack.ss_sp || signal_stack_install(signal_stack_map())))
        start_timer(0);
}

struct launch {
    union {
        void *(*posix)(void *);
        int (*standard)(void *);
    } function;
    void *argument;
    bool mask_is_ours;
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
    stack_t stack = agent.active ? signal_stack_map() : (stack_t){0};
    errno = saved;
    if (!stack.ss_sp)
        return NULL;
    struct launch *launch = (struct launch *)((char *)stack.ss_sp + stack.ss_size) - 1;
    *launch = (struct launch){.argument = argument,
                              .mask_is_ours = this_thread.twin_stands_for_ours,
                              .usable_bytes = usable_stack_bytes(attributes),
                              .signal_stack = stack};
    return launch;
}

static __attribute__((noinline)) struct launch enter_thread(const struct launch *prepared)
{
    int saved = errno;
    struct launch launch = *prepared;
    find_thread_stack(launch.usable_bytes);
    agent.busy++;
    if (!agent.sandboxed)
        start_this(launch.signal_stack, launch.mask_is_ours, 0);
    agent.busy--;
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

/* Readies a start without us: our mapping may have been what left no room for the thread. Returns
 * whether the mask was exposed, for the thread to inherit. */
static bool abandon_launch(const struct launch *launch)
{
    if (launch)
        signal_stack_unmap(launch->signal_stack);
    return masks_expose();
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*function)(void *), void *argument)
{
    struct launch *launch = prepare_launch(attributes, argument);
    if (launch)
        launch->function.posix = function;
    if (launch && NEXT(pthread_create)(thread, attributes, start_posix, launch) == 0)
        return 0;
    bool exposed = abandon_launch(launch);
    int result = NEXT(pthread_create)(thread, attributes, function, argument);
    masks_hide(exposed);
    return result;
}

/* C11's, which glibc declares only from 2.28 on. Success is 0. */
static int create_standard_thread(pthread_t *thread, int (*function)(void *), void *argument)
{
    struct launch *launch = prepare_launch(NULL, argument);
    if (launch)
        launch->function.standard = function;
    if (launch && NEXT_AS(create_standard_thread, thrd_create)(thread, start_standard, launch) == 0)
        return 0;
    bool exposed = abandon_launch(launch);
    int result = NEXT_AS(create_standard_thread, thrd_create)(thread, function, argument);
    masks_hide(exposed);
    return result;
}

/* With no default version: on an older glibc, the job may bring its own, or ask if there is one. */
EXPORT_VERSION(create_standard_thread, thread_in_libpthread, "thrd_create@GLIBC_2.28");
EXPORT_VERSION(create_standard_thread, thread_in_libc, "thrd_create@GLIBC_2.34");
