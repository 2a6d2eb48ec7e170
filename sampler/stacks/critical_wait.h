/* Decides, at one moment, which waits hold the job up and which merely wait for those. Without
 * this, parked helper threads and waiting parents would bury the real cost. */
#pragma once

#include "sampler/processes/tree.h"
#include "sampler/stacks/thread_waits.h"

struct critical_wait {
    bool running, any_refused;
    int rank; /* of the waits that hold the job up, if nothing runs */
};

struct critical_wait critical_wait_find(const struct tree *tree);
/* STACK_FLAG_PARKED, STACK_FLAG_SECONDARY or 0. */
unsigned critical_wait_flags(const struct critical_wait *critical, const struct process *process,
                             const struct thread_waits *waits, double now_s);
