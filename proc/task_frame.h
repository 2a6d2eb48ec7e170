/* A stack names its task, of asyncio or dask, by a marker just outside the task's own frames. The
 * marker's module is the library that runs the task. */
#pragma once

#include "proc/activity.h"
#include "proc/base/text.h"

#define TASK_FRAME_OPENING "[task "

static inline bool frame_is_task(const struct frame *frame)
{
    return frame->kind == FRAME_MARKER && text_after(frame->function, TASK_FRAME_OPENING) &&
           text_ends_with(frame->function, "]");
}

/* The marker's function; allocated. */
static inline char *task_frame_remark(const char *name)
{
    return text_format(TASK_FRAME_OPENING "%s]", name);
}

/* The name in such a remark; allocated. */
static inline char *task_frame_name(const char *remark)
{
    const char *name = remark + strlen(TASK_FRAME_OPENING);
    return text_slice(name, strlen(name) - 1);
}
