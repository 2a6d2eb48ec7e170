/* The unwinder's state. Private to this room. */
#pragma once

#include "unwind/frames.h"
#include "unwind/native/walk.h"
#include "unwind/ring_reader.h"
#include "unwind/unwind.h"

struct unwinder {
    struct unwind_listener listener;
    struct catalog catalog;
    struct frame_pool pool;
    struct unwind_counts counts;
    const char *agent_off; /* why no process has the agent, or NULL */

    struct ring_reader reader;
    double period_s;
    ARRAY(struct program *) programs;
    struct map by_token, by_pid;
    record_array deferred; /* samples that wait for their process's list of modules */
    double next_sweep_s;

    /* Scratch. */
    struct walk walk;
    frame_list frames;
};

/* running.c: turns the ring's records into calls of the listener. */
void running_drain(struct unwinder *unwinder, bool last);

/* weave.c: names the frames of `unwinder->walk`. */
struct named_stack weave_stack(struct unwinder *unwinder);

/* preload.c */
char *const *preload_enable(struct unwinder *unwinder, double hz, double cores,
                            char *const *environment, const char *command);
const char *preload_explain(struct unwinder *unwinder, pid_t pid);
