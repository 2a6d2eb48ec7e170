/* The library that --stacks preloads into the job. Each thread has a timer on its own CPU time,
 * whose handler copies the registers and the stack into the ring; all else is the sampler's work.
 *
 * Nothing here may change what the job computes, prints or returns. When in doubt, stand down. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "unwind/python/reader.h"
#include "unwind/raw_call.h"
#include "unwind/ring.h"

/* Its default action is to be ignored, so it cannot kill a job that resets its handlers. */
#define SAMPLE_SIGNAL SIGURG

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* The oldest versions, so that a job with an old libc, as in a container, can load us. */
__asm__(".symver dlsym,dlsym@GLIBC_2.2.5\n"
        ".symver pthread_key_create,pthread_key_create@GLIBC_2.2.5\n"
        ".symver pthread_setspecific,pthread_setspecific@GLIBC_2.2.5\n"
        ".symver pthread_attr_getstacksize,pthread_attr_getstacksize@GLIBC_2.2.5\n"
        ".symver pthread_attr_getguardsize,pthread_attr_getguardsize@GLIBC_2.2.5");

enum { TIMER_LIMIT = 8192 };

struct agent {
    struct ring *ring; /* NULL if there is no sampler to talk to */
    uint32_t words;
    uint64_t period_ns, token;
    pid_t pid;
    atomic_bool active; /* we hold the signal, and timers may run */
    _Atomic uint32_t generation, unloading;
    atomic_bool sampled; /* in this generation */
    atomic_bool has_threads;
    struct python python; /* as the sampler offered it */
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
uint64_t agent_now_ns(void);
/* A record with its header filled in, and `length` bytes after that; or NULL. */
struct record *agent_claim(enum record_kind kind, size_t length);

/* threads.c */
bool threads_prepare(void);
void threads_start_first(void);
void threads_after_fork(void);
void threads_stop_timers(void);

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
void sample_take(const ucontext_t *context, unsigned periods);

/* modules.c */
void modules_publish(void);

/* exec.c */
void exec_prepare(void);
