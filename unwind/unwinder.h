/* The unwinder's state. Private to the library. */
#pragma once

#include "unwind/frames.h"
#include "unwind/interpreter.h"
#include "unwind/names/naming.h"
#include "unwind/native/walk.h"
#include "unwind/python/task_markers.h"
#include "unwind/unwind.h"

struct unwinder {
    struct unwind_listener listener;
    struct module_cache module_cache;
    struct frame_pool pool;
    struct task_markers task_markers;
    struct namer namer;
    struct unwind_counts counts;
    struct map programs;             /* by the caller's numbers, to address spaces */
    const _Atomic uint32_t *unloads; /* NULL if the job has no agents */

    /* For eviction.c. */
    double evicted_s;
    size_t modules_kept;

    /* For recovery.c. */
    unsigned damage;
    bool has_stopped; /* no module is read any more */
    const struct frame *lost_frame;
    void *reserve; /* given back when memory runs out, so that the rest of runprof can go on */

    /* Scratch. */
    struct walk walk;
    frame_list frames;
    struct interpreted_stack interpreted[RUNTIME_COUNT];
    struct loop_snapshot *loop_snapshot; /* NULL until it is needed */
    struct buffer path;
    struct runtime_readers readers;
    struct r_reader r_reader;
    unsigned char stack[STACK_COPY_LIMIT_BYTES];
};

void unwinder_warn(struct unwinder *unwinder, const char *code, const char *subject,
                   const char *message);
/* Says that process_vm_readv is refused. */
void unwinder_warn_refused(struct unwinder *unwinder);
