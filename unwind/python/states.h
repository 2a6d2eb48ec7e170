/* Finds a thread's states. It has one in each interpreter whose code it is running. */
#pragma once

#include "unwind/python/reader.h"

enum { PYTHON_STATE_LIMIT = 8 };

struct python_state {
    uint64_t address, next, interpreter;
    uint64_t frame;  /* the innermost */
    uint64_t cframe; /* in 3.11 and 3.12, what the innermost call of the evaluator keeps */
    uint64_t place;  /* an address in its part of the C stack, if the thread has several */
};

/* Innermost first, and only those that have a frame. Call python_begin first. */
size_t python_find_states(struct python_reader *reader, struct python_thread *thread,
                          struct python_state out[PYTHON_STATE_LIMIT]);
