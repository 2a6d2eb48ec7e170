/* The stacks of an event loop's suspended tasks, each upon that of the loop itself. */
#pragma once

#include "unwind/unwinder.h"

/* `loop` is the thread's stack, which has just been read. */
struct task_reading loop_snapshot_take(struct unwinder *unwinder, const struct python *python,
                                       struct runtime_memory memory, struct watched_thread *thread,
                                       struct named_stack loop);
