/* The unwinder's state. Private to this room. */
#pragma once

#include "unwind/frames.h"
#include "unwind/names/naming.h"
#include "unwind/native/walk.h"
#include "unwind/python/detect.h"
#include "unwind/ring_reader.h"
#include "unwind/unwind.h"

struct anchored_frame {
    const struct frame *frame;
    uint64_t anchor;
};

struct unwinder {
    struct unwind_listener listener;
    struct catalog catalog;
    struct frame_pool pool;
    struct namer namer;
    struct unwind_counts counts;
    const char *agent_off; /* why no process has the agent, or NULL */

    struct ring_reader reader;
    double period_s;
    ARRAY(struct program *) programs;
    struct map by_token, by_pid;
    record_array deferred; /* samples that wait for their process's list of modules */
    double next_sweep_s;
    size_t next_sweep_count;

    /* Scratch. */
    struct walk walk;
    frame_list frames;
    ARRAY(struct anchored_frame) python_frames;
    struct buffer path;
    struct python_reader python_reader;
    unsigned char stack[STACK_COPY_LIMIT_BYTES];
};

/* running.c: turns the ring's records into calls of the listener. */
void running_drain(struct unwinder *unwinder, bool last);

/* weave.c: joins `unwinder->walk` and a Python stack. False if that was torn. */
bool weave_stack(struct unwinder *unwinder, const struct interpreter *interpreter,
                 enum python_status status, struct cursor python, struct named_stack *out);

/* As `rename` in the interface. */
struct named_stack weave_again(struct unwinder *unwinder, struct named_stack stack);

/* outside/look.c: as in the interface. */
struct watched *snapshot_start(struct unwinder *unwinder, pid_t pid);
void snapshot_stop(struct watched *watched);
enum snapshot_result snapshot_blocked(struct unwinder *unwinder, struct watched *watched,
                                      struct watched_thread *thread, const struct schedstat *before,
                                      struct thread_snapshot *out);
bool snapshot_running(struct unwinder *unwinder, struct watched *watched,
                      struct watched_thread *thread, struct thread_snapshot *out);

/* unwinder.c */
void unwinder_warn_refused(struct unwinder *unwinder);

/* preload.c */
char *const *preload_enable(struct unwinder *unwinder, double hz, double cores,
                            char *const *environment, const char *command);
const char *preload_explain(struct unwinder *unwinder, pid_t pid);
