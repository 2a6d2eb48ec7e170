/* Why a job's threads waited for a core: it had more of them than cores, or others used those. */
#pragma once

#include "analyze/model/run.h"

struct crowding {
    double cores;   /* that the waiting threads could run on */
    bool is_pinned; /* the job itself chose fewer than it was given */
    /* Time in the run queue that its own number of threads explains, and the rest. */
    double own_queued_s, other_queued_s;
    double ready_threads; /* the mean, while they were more than the cores */
    /* The wall time that it would save with the cores that it could have, and alone on its own. */
    double own_cost_s, other_cost_s;
    char *waiter; /* the kind of thread that did over half of the waiting, or NULL */
};

/* `out` is zeroed if the job hardly waited. It must be deinitialised, even after a failure. */
MUST_CHECK struct error *crowding_read(struct run *run, struct crowding *out);
void crowding_deinit(struct crowding *crowding);
