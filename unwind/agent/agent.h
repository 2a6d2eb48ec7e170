/* The library that --stacks preloads into the job. Each thread has a timer on its own CPU time,
 * whose handler copies the registers and the stack into the ring; all else is the sampler's work.
 *
 * Nothing here may change what the job computes, prints or returns. When in doubt, stand down. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "proc/base/call_numbers.h"
#include "unwind/agent/schedule.h"
#include "unwind/arch/arch.h"
#include "unwind/ring.h"

/* Its default action is to be ignored, so it cannot kill a job that resets its handlers. */
#define SAMPLE_SIGNAL SIGURG
/* The kernel never sends it. masks.c says what it is for. */
#define TWIN_SIGNAL SIGSTKFLT
/* In the kernel's form of a mask. */
#define SAMPLE_BIT ((uint64_t)1 << (SAMPLE_SIGNAL - 1))
#define TWIN_BIT ((uint64_t)1 << (TWIN_SIGNAL - 1))

#define EXPORTED __attribute__((visibility("default")))
/* Exports a function whose declaration in libc's headers is deprecated, variadic or missing. */
#define INTERPOSE(result, name, parameters)                      \
    EXPORTED result interposed_##name parameters __asm__(#name); \
    result interposed_##name parameters
/* Exports a function only to callers of one version, such as "name@GLIBC_2.3.3"; "@@" marks the
 * default. The architecture's map must list the version. */
#define EXPORT_VERSION(function, label, symbol)                                        \
    EXPORTED __typeof__(function) versioned_##label __attribute__((alias(#function))); \
    __asm__(".symver versioned_" #label "," symbol)
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* The oldest versions, so that a job with an old libc, as in a container, can load us. */
#define USE_FIRST_VERSION(name) __asm__(".symver " #name "," #name "@" ARCH_FIRST_GLIBC)
USE_FIRST_VERSION(dlsym);
USE_FIRST_VERSION(dlvsym);
USE_FIRST_VERSION(dlerror);
USE_FIRST_VERSION(pthread_key_create);
USE_FIRST_VERSION(pthread_setspecific);
USE_FIRST_VERSION(pthread_attr_getstacksize);
USE_FIRST_VERSION(pthread_attr_getguardsize);

enum { TIMER_LIMIT = 8192 };

struct agent {
    struct ring *ring; /* NULL if there is no sampler to talk to */
    struct ring_blocks blocks;
    size_t mapped_bytes;
    uint64_t token;
    pid_t pid;
    struct outer_ids outer;
    bool is_fork;
    bool has_own_pids;  /* it is in another pid namespace than the sampler */
    atomic_bool active; /* we hold the signal, and timers may run */
    _Atomic uint32_t generation, unloading;
    atomic_bool sampled;         /* in this generation */
    _Atomic uint64_t sampled_us; /* the CPU time of all its threads, as far as samples tell */
    atomic_bool has_threads;
    atomic_bool sandboxed; /* under a filter that may forbid any system call of ours */
    atomic_bool moves_handlers, handlers_stay_put;
    _Atomic uint32_t busy;    /* threads that are writing to the ring, or making our calls */
    struct runtimes runtimes; /* as the sampler last described them */
    bool may_read_memory;
    bool loader_lock_unsafe; /* forked while another thread may have held it */
};

/* What is too large for a thread's own stack. It lies above its signal stack. */
struct thread_room {
    _Alignas(16) char capture_stack[8 << 10]; /* for heap/send.c, while no handler can run */
    struct runtime_readers readers;
    ucontext_t context;
};

struct agent_thread {
    pid_t tid;
    uintptr_t stack_low, stack_high; /* not all of which need be readable */
    stack_t own_stack;               /* our signal stack, if there is one */
    int timer_slot;                  /* plus one */
    struct thread_room *room;        /* if there is a signal stack */
    struct python_thread python;
    struct schedule schedule;
    bool twin_stands_for_ours;   /* in its real mask */
    stack_t signal_stack;        /* what the job believes that it has set */
    uint64_t fork_place;         /* the sequence kept for its child's hello, or 0 */
    const void *shielded_callee; /* while the shield is lowered, the function that it was up for */
};

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's name */
extern struct agent agent;
extern bool agent_is_shielded;  /* which build this is: see shield.h */
extern bool agent_follows_heap; /* likewise: see heap/heap.h */
extern THREAD_LOCAL struct agent_thread this_thread;

static inline uintptr_t stack_top(stack_t stack)
{
    return (uintptr_t)stack.ss_sp + stack.ss_size;
}

static inline bool stack_holds(stack_t stack, uintptr_t stack_pointer)
{
    return stack_pointer > (uintptr_t)stack.ss_sp && stack_pointer <= stack_top(stack);
}

/* next.c. NEXT gives the function that we stand in front of. */
struct next_function {
    const char *name;
    const char *version, *other_version; /* where glibc has two that differ */
    void *_Atomic address;
};
void *next_find(struct next_function *function);
void next_find_all(void);
#define NEXT_FUNCTION(variable, name, ...) \
    struct next_function variable          \
        __attribute__((section("next_functions"), aligned(16))) = {#name, __VA_ARGS__}
#define NEXT_AS(alike, name, ...)                           \
    ({                                                      \
        static NEXT_FUNCTION(function_, name, __VA_ARGS__); \
        (__typeof__(alike) *)next_find(&function_);         \
    })
#define NEXT(name) NEXT_AS(name, name)
#define NEXT_OF_VERSION(name, version, other_version) NEXT_AS(name, name, version, other_version)

/* agent.c */
void agent_start(void);
void agent_stand_down(enum stand_down_reason reason);
/* Says why some of this process's time will have no samples. */
void agent_report_gap(enum stand_down_reason reason);
uint64_t agent_clock_ns(clockid_t clock);
/* A record with its header filled in, and `length` bytes after that; or NULL. */
struct record *agent_claim(enum record_kind kind, size_t length);
void agent_publish(struct record *record);

/* heap/start.c. In the other builds they do nothing. */
void heap_start(void);
void heap_stand_down(void);

/* attach.c. Each sets the pids in `agent`, or fails if the sampler is out of reach. */
bool attach_program(void);
bool attach_fork(void);

/* usage.c */
/* For a program that `exits`, or else is about to call exec. */
void usage_report(bool exits);

/* threads.c */
bool threads_prepare(void);
void threads_start_first(void);
void threads_after_fork(void);
void threads_stop_timers(void);
int threads_count_timers(void);
/* Sets this thread's timer for the period that the sampler now asks for. */
void threads_follow_period(void);
void threads_pause_timer(void);
void threads_resume_timer(void);

/* signal_stack.c */
stack_t signal_stack_map(void); /* all zero on failure */
void signal_stack_unmap(stack_t stack);
/* Takes the mapping over, for this thread. */
bool signal_stack_install(stack_t stack);
/* Gives the kernel the job's own again. Releasing also unmaps ours. */
void signal_stack_give_back(void);
void signal_stack_release(void);
long signal_stack_system_call(const stack_t *stack, stack_t *old);

/* signals.c */
bool signals_take(void);
bool signals_is_ours(const siginfo_t *info);
/* For those that libraries installed before we started. */
void signals_adopt_handlers(void);
void signals_give_back(void);

/* handlers.c. Wrapping returns what to install in the handler's place. */
sighandler_t handlers_wrap(int number, const struct sigaction *action);
bool handlers_is_wrapper(sighandler_t handler);
sighandler_t handlers_moved(int number);

/* masks.c */
/* Changes the real mask, and returns it as it was. */
uint64_t masks_set_blocked(int how, uint64_t bits);
/* Unblocks our signal in a new thread or program. */
void masks_adopt(bool inherited_from_us);
/* Makes the real mask what the job believes it to be. Hiding undoes that, given the result. */
bool masks_expose(void);
void masks_hide(bool exposed);
/* For a mask, the real one or a saved one, that the job set behind our back or that has the
 * shield up. */
void masks_reopen(void);
void masks_reopen_saved(sigset_t *mask);
long masks_system_call(int how, const uint64_t *bits, uint64_t *old_bits);

/* shield.c. Call it before any other handler of ours is set for fork. */
bool shield_forks(void);

/* limits.c */
bool limits_allow_stacks(size_t all_bytes);
bool limits_allow_table(size_t bytes);
bool limits_allow_timer(void);
/* Gives up what no longer fits. */
void limits_follow(void);
void limits_shrink_ring(uint64_t limit_bytes);
int limits_after_change(int result); /* passes the result on */

/* seccomp.c */
bool seccomp_has_untried_filter(void);
/* For a call of seccomp or prctl, with its first arguments. */
void seccomp_before_call(long number, long first, long second, long third);

/* system_calls.c. From -errno to -1. */
long as_libc_result(long result);
/* As libc's `syscall`, for a call that needs nothing of ours but the shield. */
long system_calls_make(long number, long a, long b, long c, long d, long e, long f);

/* own_status.c. The label includes the newline before it and the tab after it. */
enum { STATUS_ABSENT = -1, STATUS_UNREADABLE = -2 };
long own_status_number(const char *label);

/* file_calls.c */
void files_map(int ring_descriptor, size_t offset);
/* Only if nothing can be using the table. */
void files_unmap(void);
/* For descriptors that were closed or replaced. */
void files_forget(unsigned first, unsigned last);
void files_after_system_call(long number, long first, long second);

/* file_samples.c */
void files_describe_sample(const ucontext_t *context, uint64_t cpu_ns, struct sample *sample);

/* sample.c */
/* Returns how much could be read. */
size_t sample_copy_memory(void *to, uintptr_t from, size_t length);
/* An unpublished record of `lead_bytes`, which are the caller's to fill, and then this thread's
 * stack as a sample of no time; or NULL. The thread must be busy, and have our signal blocked. */
struct record *sample_capture(enum record_kind kind, size_t lead_bytes,
                              const uint64_t registers[REGISTER_COUNT]);
/* Adds the thread's CPU time since then to the cost of sampling. */
void sample_count_cost(uint64_t start_cpu_ns);
/* As runtimes_place, for this thread and under the same conditions. */
uint64_t sample_interpreted_place(void);
/* Ask only once the ring is full. */
bool sample_reader_is_gone(void);
void sample_take(const ucontext_t *context);
/* Waits until no thread is busy. False if that takes too long. */
bool sample_await_quiet(void);

/* modules.c */
void modules_publish(void);
