/* A run's threads under their last names, and which kind of thread had what part of each stack. */
#pragma once

#include "analyze/model/weights.h"

struct thread_life {
    const struct run_process *process;
    int tid;
    const char *name;
    double cpu_s, wakeups, queued_s, last_s;
};

struct threads {
    ARRAY(struct thread_life) lives; /* of the chosen roles */
    struct map positions;            /* plus one */
    struct names names;
};

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *threads_read(struct run *run, struct threads *out);
void threads_deinit(struct threads *threads);
#define AUTO_THREADS __attribute__((cleanup(threads_deinit)))

/* `process` is a row of the table of processes. NULL if no sample saw the thread. */
const struct thread_life *threads_find(const struct threads *threads, long process, int tid);

/* The name without its number: llvmpipe-0 and llvmpipe-1 are one kind of thread. Allocated. */
char *thread_kind(const char *name);
/* "KIND in ROLE", or the role alone if the thread has no name of its own. Allocated. */
char *thread_caption(const struct run *run, const struct threads *threads,
                     const struct thread_life *life);

/* Its kind, or its role if it has no name of its own. Allocated. */
char *thread_share_kind(const struct run *run, const struct threads *threads,
                        const struct thread_life *life);

struct thread_share {
    size_t kind;
    long stack;
    double weight;
};

struct thread_shares {
    /* A process's first thread has its role for a kind. The empty kind has what is no thread's. */
    struct names kinds;
    ARRAY(struct thread_share) shares; /* by kind, then stack; they add up to the weights */
};

/* `weights` are the run's. `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *thread_shares_read(struct run *run, const struct weights *weights,
                                            struct thread_shares *out);
/* The same, with every thread a kind of its own that is named by its caption and its id. */
MUST_CHECK struct error *thread_shares_read_each(struct run *run, const struct weights *weights,
                                                 struct thread_shares *out);
void thread_shares_deinit(struct thread_shares *shares);
#define AUTO_THREAD_SHARES __attribute__((cleanup(thread_shares_deinit)))

/* Moves each share to a copy of its stack that begins with a marker for the kind of thread. */
void thread_shares_split(const struct thread_shares *shares, struct weights *weights);
