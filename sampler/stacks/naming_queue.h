/* Holds samples back, in their order, while names in their stacks are still loading.
 *
 * A stack that cannot be written yet gets a number below NO_ROW, which serves as its row
 * from then on. */
#pragma once

#include "sampler/stacks/stack_rows.h"

struct unnamed_stack {
    struct named_stack stack; /* its frames are owned, until it has a row */
    long row;
};

/* Set the first three members, and the rest to zero. */
struct naming_queue {
    struct stack_rows *rows;
    const struct unwinder_interface *interface;
    struct unwinder *unwinder;

    ARRAY(struct unnamed_stack) unnamed;
    struct map by_frames; /* to an index in `unnamed`, plus one */
    ARRAY(struct stack_sample) held;
    size_t named, written; /* how many of those stacks, and of the held samples */
};

/* As stack_rows_stack and stack_rows_write, for stacks that may be provisional. */
long naming_queue_stack(struct naming_queue *queue, struct named_stack stack);
void naming_queue_write(struct naming_queue *queue, const struct stack_sample *sample);
/* The row of such a stack, or NO_ROW while it has none. */
long naming_queue_row(const struct naming_queue *queue, long stack);
/* Writes the samples whose names have come. Returns whether that was all of them. */
bool naming_queue_release(struct naming_queue *queue);
