/* The tasks that are suspended while an event loop waits, as the sampler is told of them. */
#pragma once

#include <stdint.h>

/* Tasks of an earlier kind hold the loop up, and the later ones may be waiting for them. */
enum task_wait {
    TASK_AWAITS_OUTSIDE, /* a socket, a thread, a child, or any future that is not known */
    TASK_SLEEPS,
    TASK_AWAITS_SIGNAL, /* one of asyncio's locks, events and queues */
    TASK_AWAITS_TASKS,
    TASK_WAIT_KINDS,
};

enum task_result {
    TASKS_READ,
    TASKS_CHANGING, /* the loop woke meanwhile */
    TASKS_UNREADABLE,
};

/* Where one thread's tasks were last found. Zeroed at first. */
struct task_registry {
    uint64_t loop, thread_state;
    uint64_t weak_set;
    uint64_t list_head, node_offset;
};
