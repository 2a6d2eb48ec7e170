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
    ACTIVITY_GPU, /* never stored: readers tell it from the stack */
    ACTIVITY_COUNT,
};

enum frame_kind {
    FRAME_NATIVE,
    FRAME_INLINED,
    FRAME_PYTHON,
    FRAME_INTERPRETER, /* native code of an interpreter itself */
    FRAME_MARKER,      /* no function, but a remark in square brackets */
    FRAME_R,
};

enum stack_flag {
    STACK_FLAG_RECOVERED = 1,    /* unwound past a frame pointer that had to be inferred */
    STACK_FLAG_OUTSIDE = 2,      /* read from outside while the thread ran */
    STACK_FLAG_PARKED = 4,       /* a wait while other threads of the job did the work */
    STACK_FLAG_SECONDARY = 8,    /* a wait while another thread's wait held the job up */
    STACK_FLAG_SPINNING = 16,    /* at the instruction with which a spin lock waits */
    STACK_FLAG_COLLECTING = 32,  /* in Python's garbage collector */
    STACK_FLAG_AFTER_READ = 64,  /* in no call on its file, which the thread has just read */
    STACK_FLAG_SMALL_CALL = 128, /* in a read or write of few bytes */
};

/* Why CPU time has no stack. proc/stack_gap.h has the words for each. */
enum stack_gap {
    GAP_NONE,
    GAP_UNEXPLAINED,
    GAP_PYTHON_CHANGING,
    GAP_READ_FROM_OUTSIDE,
    GAP_BRIEF_THREADS,
    GAP_NON_DUMPABLE,
    GAP_GO,
    GAP_STATIC,
    GAP_FOREIGN,
    GAP_SETUID,
    GAP_FOREIGN_PARENT,
    GAP_AGENT_OFF,
    GAP_NOT_PRELOADED,
    GAP_ATTACHED,
    GAP_SIGNAL_TAKEN,
    GAP_SANDBOXED,
    GAP_NO_TIMER,
    GAP_THREAD_SANITIZER,
    GAP_MEMORY_LOCKED,
    GAP_TIGHT_LIMIT,
    GAP_SIGNAL_STACK,
    GAP_AGENT_NOT_IN_CONTAINER,
    GAP_CONTAINER_SEALED,
    GAP_CONTAINER_ENVIRONMENT,
    GAP_UNWINDER_FAULT,
    GAP_LOADING,
    GAP_COUNT,
};

struct frame {
    const char *function, *module, *file;
    int line, first_line;
    enum frame_kind kind;
    enum stack_gap gap;   /* for a marker that stands for CPU time with no stack */
    const char *gap_role; /* the program that the gap is in; NULL or empty for any */
    bool is_own;          /* the user's code, rather than a library's; known only in a profile */
    const char *path;     /* of a native frame's module; NULL or empty if unknown */
    const char *source;   /* the statement at `line`, or NULL; known only in a profile */
    /* A method's name with its class's, as "Model.step". Otherwise NULL or empty, or the function
     * again if it is known to have no class. */
    const char *qualified_name;
};

/* What people are shown. */
static inline const char *frame_name(const struct frame *frame)
{
    return frame->qualified_name && *frame->qualified_name ? frame->qualified_name
                                                           : frame->function;
}

static inline bool activity_is_cpu(int activity)
{
    return activity == ACTIVITY_CPU || activity == ACTIVITY_UNCOVERED;
}

static inline bool activity_is_wait(int activity)
{
    return activity > ACTIVITY_RUNQUEUE;
}

/* What a thread did in a stack that waits for a GPU. A copy may fault its source in from a file. */
static inline enum activity activity_awaiting_gpu(enum activity activity)
{
    bool is_storage = activity == ACTIVITY_FILE || activity == ACTIVITY_FAULT;
    return activity_is_wait(activity) && !is_storage ? ACTIVITY_GPU : activity;
}

static inline const char *activity_name(int activity)
{
    static const char *const names[ACTIVITY_COUNT] = {
        "CPU",   "CPU",        "run queue", "file I/O", "pipe or network", "lock or GIL", "sleep",
        "child", "page fault", "other",     "GPU",
    };
    return names[activity >= 0 && activity < ACTIVITY_COUNT ? activity : ACTIVITY_OTHER];
}

/* An R frame's module is its package, PACKAGE/FILE, the name of the user's file, or else this. */
#define R_GLOBAL_MODULE ".GlobalEnv"
/* Stands for the function in what a script runs outside any. */
#define R_TOP_LEVEL "<top level>"

static inline bool frame_is_interpreted(const struct frame *frame)
{
    return frame->kind == FRAME_PYTHON || frame->kind == FRAME_R;
}
