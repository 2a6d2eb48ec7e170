/* The unwinder, as the sampler sees it: it turns threads into named frames. It is a library that
 * is loaded only for --stacks, since libdw and libunwind cost time and memory at every start. */
#pragma once

#include "proc/activity.h"
#include "proc/parse.h"
#include "proc/procfs.h"
#include "unwind/python/reader.h"

#define UNWINDER_LIBRARY "librunprof-unwind.so"
#define UNWINDER_SYMBOL "runprof_unwinder"

/* The frames themselves last as long as the unwinder, and equal frames have one address. */
struct named_stack {
    const struct frame *const *frames; /* innermost first */
    size_t count;
    unsigned flags; /* of enum stack_flag */
    /* Some frames are stand-ins whose names are still loading. Only `rename` may read those. */
    bool provisional;
};

/* A program, or a fork of one, in which the agent has started. */
struct announcement {
    pid_t pid, parent_pid;
    double time_s;        /* on clock_now */
    uint64_t stack_start; /* within a few words of what /proc shows for this program */
    bool forked;
    bool superseded; /* the process has gone on to another program since */
    text_array *words;
    long parent_label; /* of a fork */
};

struct running_sample {
    pid_t pid, tid;
    long label;
    double time_s, cpu_s;
    struct named_stack stack; /* empty if it was torn */
};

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
    struct named_stack stack;
};

/* Kept by the caller between looks. Only `python.tid` must be set. */
struct watched_thread {
    struct python_thread python;
    struct kept_file call_file, schedstat_file;
};

/* One program in one process, as seen from outside. */
struct watched;

struct unwind_listener {
    void *context;
    /* Returns a label, which comes back with each of the program's samples. */
    long (*announced)(void *context, const struct announcement *announcement);
    void (*sampled)(void *context, const struct running_sample *sample);
    /* The agent in that process takes no more samples. */
    void (*stood_down)(void *context, pid_t pid, const char *reason);
    void (*warn)(void *context, const char *code, const char *message);
};

struct unwind_counts {
    double samples, incomplete, dropped, handler_s;
    double python, torn;
};

struct unwinder;

struct unwinder_interface {
    struct unwinder *(*create)(struct procfs *fs, const struct unwind_listener *listener);
    /* Makes the ring, and returns the job's environment with the agent in it, or as it was if the
     * agent cannot be used. A warning then says why. */
    char *const *(*enable_agent)(struct unwinder *unwinder, double hz, double cores,
                                 char *const *environment, const char *command);
    /* Reports what the agents have sent. After the `last` call they go quiet. */
    void (*drain)(struct unwinder *unwinder, bool last);
    /* Why a live process has no agent, as a phrase such as "a static program". */
    const char *(*explain)(struct unwinder *unwinder, pid_t pid);
    struct watched *(*snapshot_start)(struct unwinder *unwinder, pid_t pid);
    void (*snapshot_stop)(struct watched *watched);
    /* `before` is the thread's schedstat, just read. */
    enum snapshot_result (*snapshot_blocked)(struct unwinder *unwinder, struct watched *watched,
                                             struct watched_thread *thread,
                                             const struct schedstat *before,
                                             struct thread_snapshot *out);
    /* Only Python frames can be read from a thread that runs. False if there are none. */
    bool (*snapshot_running)(struct unwinder *unwinder, struct watched *watched,
                             struct watched_thread *thread, struct thread_snapshot *out);
    /* Takes the caller's own copy of a provisional stack, and gives it the names that have come
     * since. The result lasts until the next call. */
    struct named_stack (*rename)(struct unwinder *unwinder, struct named_stack stack);
    const struct frame *(*marker)(struct unwinder *unwinder, const char *remark);
    struct unwind_counts (*counts)(const struct unwinder *unwinder);
};
