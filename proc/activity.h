/* The words for stacks that the unwinder and the recording share. The numbers are stored in
 * recordings: never change them. */
#pragma once

#include <stdbool.h>

enum activity {
    ACTIVITY_CPU,
    ACTIVITY_UNCOVERED, /* CPU time with no stack; its one frame gives the reason */
    ACTIVITY_RUNQUEUE,
    ACTIVITY_FILE,
    ACTIVITY_PIPE,
    ACTIVITY_LOCK,
    ACTIVITY_SLEEP,
    ACTIVITY_CHILD,
    ACTIVITY_FAULT,
    ACTIVITY_OTHER,
    ACTIVITY_COUNT,
};

enum frame_kind {
    FRAME_NATIVE,
    FRAME_INLINED,
    FRAME_PYTHON,
    FRAME_INTERPRETER, /* native code of the Python interpreter itself */
    FRAME_MARKER,      /* no function, but a remark in square brackets */
};

enum stack_flag {
    STACK_FLAG_RECOVERED = 1, /* unwound past a frame pointer that had to be inferred */
    STACK_FLAG_OUTSIDE = 2,   /* read from outside while the thread ran */
    STACK_FLAG_PARKED = 4,    /* a wait while other threads of the job did the work */
    STACK_FLAG_SECONDARY = 8, /* a wait while another thread's wait held the job up */
    STACK_FLAG_SPINNING = 16, /* at the instruction with which a spin lock waits */
};

struct frame {
    const char *function, *module, *file;
    int line, first_line;
    enum frame_kind kind;
};

static inline bool activity_is_cpu(int activity)
{
    return activity == ACTIVITY_CPU || activity == ACTIVITY_UNCOVERED;
}

static inline const char *activity_name(int activity)
{
    static const char *const names[ACTIVITY_COUNT] = {
        "CPU",         "CPU",   "run queue", "file I/O",   "pipe or network",
        "lock or GIL", "sleep", "child",     "page fault", "other",
    };
    return names[activity >= 0 && activity < ACTIVITY_COUNT ? activity : ACTIVITY_OTHER];
}
