/* The library that --stacks preloads into the job. Each thread has a timer on its own CPU time,
 * whose handler copies the registers and the stack into the ring; all else is the sampler's work.
 *
 * Nothing here may change what the job computes, prints or returns. When in doubt, stand down. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "unwind/agent/schedule.h"
#include "unwind/arch/arch.h"
#include "unwind/python/reader.h"
#include "unwind/ring.h"

/* Its default action is to be ignored, so it cannot kill a job that resets its handlers. */
#define SAMPLE_SIGNAL SIGURG

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* The oldest versions, so that a job with an old libc, as in a container, can load us. */
#define USE_FIRST_VERSION(name) __asm__(".symver " #name "," #name "@" ARCH_FIRST_GLIBC)
USE_FIRST_VERSION(dlsym);
USE_FIRST_VERSION(dlvsym);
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
    atomic_bool active; /* we hold the signal, and timers may run */
    _Atomic uint32_t generation, unloading;
    atomic_bool sampled; /* in this generation */
    atomic_bool has_threads;
    struct python python; /* as the sampler last described it */
    bool may_read_memory;
    bool loader_lock_unsafe; /* forked while another thread may have held it */
};

struct agent_thread {
    pid_t tid;
    uintptr_t stack_low, stack_high;     /* all of which can be read directly */
    stack_t own_stack;                   /* our signal stack, if there is one */
    int timer_slot;                      /* plus one */
    struct python_reader *python_reader; /* in the same mapping */
    struct python_thread python;
    struct schedule schedule;
    /* What the job believes that it has set. */
    bool signal_blocked;
    uint64_t blocked_with; /* the real mask when it last changed, while ours is believed blocked */
    stack_t signal_stack;
};

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's name */
extern struct agent agent;
extern THREAD_LOCAL struct agent_thread this_thread;

/* The function that we stand in front of. */
void *agent_next(void *_Atomic *cache, const char *name);
#define NEXT(name)                                     \
    ({                                                 \
        static void *_Atomic cache;                    \
        (__typeof__(name) *)agent_next(&cache, #name); \
    })

/* agent.c */
void agent_start(void);
void agent_stand_down(enum stand_down_reason reason);
uint64_t agent_clock_ns(clockid_t clock);
/* A record with its header filled in, and `length` bytes after that; or NULL. */
struct record *agent_claim(enum record_kind kind, size_t length);
void agent_publish(struct record *record);

/* threads.c */
bool threads_prepare(void);
void threads_start_first(void);
void threads_after_fork(void);
void threads_stop_timers(void);
/* Sets this thread's timer for the period that the sampler now asks for. */
void threads_follow_period(void);

/* signal_stack.c. A mapping also has room for the thread's Python reader. */
stack_t signal_stack_map(size_t bytes); /* all zero on failure */
void signal_stack_unmap(stack_t stack);
/* Takes the mapping over, for this thread. */
bool signal_stack_install(stack_t stack);
/* Between the job's and ours. A thread claims the job's only once it has a timer slot. */
bool signal_stack_choose(void);
void signal_stack_release(void);
/* For the child of a fork, which has none of the other threads. */
void signal_stack_forget_claims(void);

/* signals.c */
bool signals_take(void);
void signals_give_back(void);
/* Unblocks our signal in a new thread or program, and notes whether the job wants it blocked. */
void signals_adopt_mask(void);
/* Makes the real mask what the job believes it to be, for a new program to inherit. */
void signals_expose_mask(void);

/* sample.c */
void sample_take(const ucontext_t *context);

/* modules.c */
void modules_publish(void);

/* exec.c */
void exec_prepare(void);
