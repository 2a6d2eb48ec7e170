/* Gives the work of a BLAS or OpenMP worker to the code that asked for it. The worker's stack is
 * put beneath the call into such a library in which another thread of its process was last sampled.
 * That thread takes its share of the work, so it is seen in each call about as often as is fair. */
#pragma once

#include "proc/activity.h"
#include "proc/base/map.h"

struct stack_origin {
    long parent;
    const struct frame *frame; /* NULL for a stack that is only a remark */
    long call;      /* the outermost stack within it that ends in such a library, or -1 */
    bool has_begun; /* it has more than the frames that every thread starts with */
    bool is_worker; /* and the first of them is that call */
};

typedef ARRAY(const struct frame *) worker_frames;

/* Zeroed, it is empty. */
struct workers {
    ARRAY(struct stack_origin) stacks; /* by row */
    struct map last_calls;             /* by process; a stack plus one */
};

/* For each row of stacks, in their order. The frame must last. */
void workers_note_stack(struct workers *workers, long parent, const struct frame *frame);
/* For each running sample, in their order. If it is a worker's and its caller is known, returns the
 * caller's stack and appends the worker's frames to `out`, innermost first. Otherwise -1. */
long workers_find_caller(struct workers *workers, long process, long stack, worker_frames *out);
