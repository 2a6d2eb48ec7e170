/* The interpreters whose frames are read from a job's memory. This half of their interface runs in
 * the agent's signal handler as well as in the sampler, so a reader allocates nothing, calls
 * nothing in the interpreter, and follows no pointer itself. interpreter.h is the other half. */
#pragma once

#include "unwind/python/reader.h"
#include "unwind/r/reader.h"
#include "unwind/runtime_stack.h"

/* One process may hold several. */
enum runtime_kind { RUNTIME_PYTHON, RUNTIME_R, RUNTIME_COUNT };

/* Where an interpreter keeps its stacks in one process. The sampler works it out, and hands it to
 * the agent through the ring, so no reader may trust it. */
union runtime {
    uint64_t address; /* the first member of each; 0 if there is none to read */
    struct python python;
    struct r_runtime r;
};

struct runtimes {
    union runtime of[RUNTIME_COUNT];
};

/* Too large for a signal stack. */
struct runtime_readers {
    struct python_reader python;
};

struct runtime_thread {
    struct runtime_memory memory;
    pid_t pid;
    struct python_thread *python; /* is kept between reads */
    struct r_reader *r;           /* NULL unless this is the main thread, which alone runs R */
};

/* Changes when an interpreter comes, goes or moves. 0 if there is none. */
static inline uint64_t runtimes_key(const struct runtimes *runtimes)
{
    uint64_t key = 0;
    for (int kind = 0; kind < RUNTIME_COUNT; kind++)
        key += runtimes->of[kind].address;
    return key;
}

/* Reads the thread's stack in each interpreter. They last until the readers are used again. */
void runtimes_read(struct runtime_readers *readers, const struct runtimes *runtimes,
                   const struct runtime_thread *thread, struct runtime_stack out[RUNTIME_COUNT]);
/* A hash of the thread's innermost frames, for a few reads and no names. */
uint64_t runtimes_place(struct runtime_readers *readers, const struct runtimes *runtimes,
                        const struct runtime_thread *thread);
