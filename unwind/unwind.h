/* The unwinder, as the sampler sees it: it turns a copied stack, or a thread, into named frames. It
 * is a library that is loaded only for --stacks, since libdw and libunwind cost time and memory at
 * every start. It knows nothing of the ring's reader, the tree or the recorder, and what goes in
 * and out is plain data. Its functions return even if it crashes or hangs inside. */
#pragma once

#include "proc/activity.h"
#include "proc/base/map.h"
#include "proc/call.h"
#include "proc/maps.h"
#include "proc/parse.h"
#include "proc/procfs.h"
#include "unwind/native/capture.h"
#include "unwind/runtime.h"
#include "unwind/static_span.h"
#include "unwind/task_reading.h"

#define UNWINDER_LIBRARY "librunprof-unwind.so"
#define UNWINDER_SYMBOL "runprof_unwinder"

/* The frames themselves last as long as the unwinder, and equal frames have one address. */
struct named_stack {
    const struct frame *const *frames; /* innermost first */
    size_t count;
    unsigned flags; /* of enum stack_flag */
    /* Some frames are stand-ins whose names are still loading. Only `rename` may read those. */
    bool provisional;
    bool is_lost; /* to a fault of the unwinder; its one frame says so */
};

/* What an agent copied of a running thread. None of it is trusted. */
struct stack_copy {
    struct capture native;
    struct runtime_stack interpreted[RUNTIME_COUNT];
    bool is_uncounted; /* it is no sample of CPU time */
};

/* What to do with a stack that leads into code of which nothing is known. */
enum unmapped_policy { UNMAPPED_REFUSE, UNMAPPED_MARK };

enum snapshot_result {
    SNAPSHOT_GONE,
    SNAPSHOT_RUNNING,
    SNAPSHOT_BLOCKED,
    SNAPSHOT_BRIEF, /* it woke while it was read: the reason is known, but not the stack */
    SNAPSHOT_REFUSED,
};

/* What was seen of a thread from outside. It lasts until the next call. */
struct thread_snapshot {
    enum activity activity;
    const char *path; /* may be empty */
    struct blocked_call call;
    struct named_stack stack;
    bool is_in_event_loop; /* of asyncio */
};

/* Suspended tasks that are alike in their stack. */
struct task_group {
    struct named_stack stack;
    enum task_wait wait;
    size_t count;
    size_t moved; /* how many have run since the thread's tasks were last read */
};

/* It lasts until the next call. */
struct task_reading {
    enum task_result result;
    const struct task_group *groups;
    size_t count, task_count;
};

/* Kept by the caller between snapshots. Only `python.tid` must be set. */
struct watched_thread {
    struct python_thread python;
    struct kept_file call_file;
    struct kept_file *schedstat_file; /* the caller's own, or NULL */
    struct task_registry task_registry;
    struct map task_states; /* the caller deinitialises it */
    /* When its present wait is worth another snapshot, on clock_now; or 0. */
    double retry_s;
    uint64_t retried_run; /* the last wait that was, by the times that the thread had run */
};

/* One program in one process, as seen from outside. */
struct watched;

struct unwind_listener {
    void *context;
    /* `subject` tells apart the programs or libraries with the same trouble. It may be empty. */
    void (*warn)(void *context, const char *code, const char *subject, const char *message);
    /* A frame that was given as "[generated code]" has got its name, in place. */
    void (*renamed)(void *context, const struct frame *frame);
};

struct unwind_counts {
    double samples, incomplete;
    double python, torn;
};

struct unwinder;

struct unwinder_interface {
    struct unwinder *(*create)(struct procfs *fs, const struct unwind_listener *listener);
    /* Says that the job was launched with agents, which keep these counts, as in struct ring. */
    void (*follow_unloads)(struct unwinder *unwinder, const _Atomic uint32_t *counts);

    /* Copied stacks. The caller gives each program a number. A fork starts with its parent's code;
     * otherwise `parent` is 0. */
    void (*program_start)(struct unwinder *unwinder, uint64_t program, pid_t pid, uint64_t parent);
    void (*program_end)(struct unwinder *unwinder, uint64_t program);
    /* These two return whether anything was new. `list` is of struct loaded_module; no dlclose
     * removes `permanent` ones; `listed_s` is on clock_now. The second takes what /proc shows. */
    bool (*add_modules)(struct unwinder *unwinder, uint64_t program, const void *list,
                        size_t length, bool permanent, double listed_s);
    bool (*add_mapped_now)(struct unwinder *unwinder, uint64_t program);
    void (*forget_unloadable)(struct unwinder *unwinder, uint64_t program);
    struct runtimes (*find_runtimes)(struct unwinder *unwinder, uint64_t program);
    /* False if the stack is refused. `out` lasts until the next stack is asked for, and is empty if
     * this one was torn. */
    bool (*name_copy)(struct unwinder *unwinder, uint64_t program, const struct stack_copy *copy,
                      enum unmapped_policy policy, struct named_stack *out);

    /* Threads, read from outside. */
    struct watched *(*snapshot_start)(struct unwinder *unwinder, pid_t pid);
    void (*snapshot_stop)(struct watched *watched);
    /* `before` is the thread's schedstat, just read. */
    enum snapshot_result (*snapshot_blocked)(struct unwinder *unwinder, struct watched *watched,
                                             struct watched_thread *thread,
                                             const struct schedstat *before,
                                             struct thread_snapshot *out);
    /* Only interpreted frames can be read from a thread that runs. False if there are none. */
    bool (*snapshot_running)(struct unwinder *unwinder, struct watched *watched,
                             struct watched_thread *thread, struct thread_snapshot *out);
    /* Just after a snapshot that found the thread in an event loop, with the stack `loop`. */
    struct task_reading (*read_tasks)(struct unwinder *unwinder, struct watched *watched,
                                      struct watched_thread *thread, const struct schedstat *before,
                                      struct named_stack loop);
    /* The thread's name in Python, or NULL. It lasts until the next call. */
    const char *(*name_thread)(struct unwinder *unwinder, struct watched *watched,
                               struct watched_thread *thread);

    /* Appends all the writable data of the module whose code that is, by address in the process.
     * Nothing, if its file cannot be had. */
    void (*list_statics)(struct unwinder *unwinder, pid_t pid, const struct code_mapping *code,
                         static_span_array *out);

    /* Takes the caller's own copy of a provisional stack, and gives it the names that have come
     * since. The result lasts until the next call. */
    struct named_stack (*rename)(struct unwinder *unwinder, struct named_stack stack);
    /* Looks for the names that programs give only as they exit. Call it at the end. */
    void (*settle_names)(struct unwinder *unwinder);
    /* Closes modules that are no longer needed. Call it often. */
    void (*tidy)(struct unwinder *unwinder);
    struct unwind_counts (*counts)(const struct unwinder *unwinder);
};
