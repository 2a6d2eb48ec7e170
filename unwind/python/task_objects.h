/* What an asyncio task holds, whether it is of the class written in C or of that written in Python.
 * It may run in the signal handler. */
#pragma once

#include "unwind/python/objects.h"

struct python_task {
    uint64_t loop, coroutine, name;
    uint64_t awaited; /* the future that it is suspended for; otherwise 0 or None */
};

/* False if the object is no task. `known` saves looking at the same type again. */
bool python_task_read(struct python_reader *reader, struct python_task_types *known,
                      uint64_t object, struct python_task *out);
/* The name that the task was given, or else its coroutine's. `out` has PYTHON_TEXT_LIMIT_BYTES. */
void python_task_name(struct python_reader *reader, struct python_task_types *known,
                      const struct python_task *task, char *out);
