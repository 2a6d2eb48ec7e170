/* Decides, at one moment, which waits hold the job up and which merely wait for those. Without
 * this, parked helper threads and waiting parents would bury the real cost. */
#pragma once

#include "sampler/processes/tree.h"
#include "sampler/stacks/thread_waits.h"

/* A wait for a lock is for another thread, and one for a child is for another process. */
enum wait_kind { WAIT_FOR_FILE, WAIT_ORDINARY, WAIT_FOR_LOCK, WAIT_FOR_CHILD, WAIT_NONE };

/* Compared field by field; the lowest is the likeliest cause. A process's first thread speaks for
 * it, and a child speaks before its parent. */
struct wait_order {
    enum wait_kind kind;
    bool is_helper_thread, has_children, is_not_sleep;
};

struct critical_wait {
    bool running, any_refused;
    struct wait_order order; /* of the waits that hold the job up, if nothing runs */
};

struct critical_wait critical_wait_find(const struct tree *tree);
/* STACK_FLAG_PARKED, STACK_FLAG_SECONDARY or 0. */
unsigned critical_wait_flags(const struct critical_wait *critical, const struct process *process,
                             const struct thread_waits *waits, double now_s);
