/* Makes the frames that name tasks (proc/task_frame.h). Tasks whose names differ only in a number
 * or a hash share one. */
#pragma once

#include "unwind/frames.h"

enum task_library { TASK_OF_ASYNCIO, TASK_OF_DASK };

/* Zeroed at first. */
struct task_markers {
    struct names names;
};

enum { TASK_NAME_LIMIT = 1000 };

/* `name` is the task's own, or for dask the text of its key. */
NEVER_NULL const struct frame *task_marker(struct task_markers *markers, struct frame_pool *pool,
                                           enum task_library library, const char *name);
