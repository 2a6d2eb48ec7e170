/* Finds an event loop's tasks, and the tasks that one of them waits for. */
#pragma once

#include "proc/base/array.h"
#include "unwind/python/objects.h"
#include "unwind/task_reading.h"

enum { TASK_LIMIT = 10000 };

typedef ARRAY(uint64_t) address_array;

struct event_loop {
    uint64_t object;
    uint64_t thread_state;
    uint64_t frame; /* of its method that waits */
};

/* Appends objects among which are all of the loop's tasks. False if there are over TASK_LIMIT.
 * `known` is kept for the thread. */
bool task_list_all(struct python_reader *reader, const struct event_loop *loop,
                   struct task_registry *known, address_array *out);
/* Appends the items of a list or a set, up to the same limit. Any other object is itself an item.
 */
void task_list_items(struct python_reader *reader, uint64_t object, address_array *out);
