/* What a stack says about the time spent in it, beyond the activity of its samples. */
#pragma once

#include "writer/reduce/profile.h"

/* It means something only for a thread that waits for a lock, or spins. */
enum lock_kind {
    LOCK_FOR_EVENT, /* a join, a queue, a condition or a barrier: it waits for another's work */
    LOCK_MUTEX,     /* it waits for its turn */
    LOCK_GIL,
};

struct stack_nature {
    bool is_known;
    bool polls, in_mpi, awaits_gpu, imports, starts_process;
    enum lock_kind lock;
    /* The outermost of the own functions that lead, with no library between them, to the nearest.
     * Workers of one team have the same. NULL with no own code, and in a library's thread pool. */
    const struct frame *task;
};

/* Zeroed but for the profile. */
struct stack_natures {
    const struct profile *profile;
    ARRAY(struct stack_nature) by_stack;
    bool *awaits_gpu; /* by stack */
    frame_path path;
};

/* It lasts as long as `natures`. NO_ROW gets a blank one. */
const struct stack_nature *stack_nature_of(struct stack_natures *natures, long stack);
void stack_natures_deinit(struct stack_natures *natures);
/* False for code that is known only by an address or by what it is inside. */
bool frame_has_name(const struct frame *frame);
