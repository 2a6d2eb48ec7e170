/* The unwinder, as the sampler sees it: it turns threads into named frames. It is a library that
 * is loaded only for --stacks, since libdw and libunwind cost time and memory at every start. */
#pragma once

#include "proc/activity.h"
#include "proc/procfs.h"

#define UNWINDER_LIBRARY "librunprof-unwind.so"
#define UNWINDER_SYMBOL "runprof_unwinder"

/* The frames themselves last as long as the unwinder, and equal frames have one address. */
struct named_stack {
    const struct frame *const *frames; /* innermost first */
    size_t count;
    unsigned flags; /* of enum shot_flag */
};

/* A program, or a fork of one, in which the agent has started. */
struct announcement {
    pid_t pid, parent_pid;
    double time_s; /* on clock_now */
    bool forked;
    bool superseded; /* the process has gone on to another program since */
    text_array *words;
    long parent_label; /* of a fork */
};

struct running_sample {
    pid_t pid, tid;
    long label;
    double time_s, cpu_s;
    struct named_stack stack;
};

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
    const struct frame *(*marker)(struct unwinder *unwinder, const char *remark);
    struct unwind_counts (*counts)(const struct unwinder *unwinder);
};
