/* Reads the suspended tasks of an asyncio loop from outside, while its thread waits. */
#pragma once

#include "proc/base/map.h"
#include "unwind/frames.h"
#include "unwind/python/task_markers.h"
#include "unwind/unwind.h"

/* The tasks that are alike in their stack. */
struct suspended_stack {
    frame_list frames; /* innermost first: its own, its marker, and those of who awaits it */
    enum task_wait wait;
    size_t count, moved;
};

/* Zeroed at first, but for the first two members. */
struct suspended_tasks {
    struct frame_pool *pool;
    struct task_markers *markers;
    ARRAY(struct suspended_stack) stacks;
    size_t task_count;
};

/* The position in a blocked thread's stack of the method in which an event loop waits, or 0. */
size_t tasks_loop_depth(struct named_stack stack);
/* For a thread with such a stack. False if it has too many tasks. */
bool tasks_read(struct python_reader *reader, const struct python *python,
                struct watched_thread *thread, struct suspended_tasks *out);
void tasks_clear(struct suspended_tasks *tasks);
