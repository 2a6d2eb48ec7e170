/* A thread whose fault stops only its own work. The program's handler of faults parks it and sets
 * `failed`, and whoever waits for its results must look there. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct side_thread {
    const char *name; /* at most 15 characters */
    void (*work)(void *argument);
    void *argument;
    atomic_bool failed;
};

/* False if there is no thread to be had. `thread` must outlast its work; nothing joins it. */
bool side_thread_start(struct side_thread *thread);
/* The side thread that is calling, or NULL. Safe in a signal handler. */
struct side_thread *side_thread_self(void);
