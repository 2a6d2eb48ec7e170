/* A run's CPU time as wall time: a second of it counts as a quarter while four cores are busy.
 * Stacks that spin for a GPU have none. */
#pragma once

#include "analyze/model/weights.h"
#include "writer/reduce/usage.h"

struct computing {
    number_array wall_s;       /* by stack */
    number_array collecting_s; /* the part of that in Python's garbage collector */
    double busy_s;             /* the wall time of all CPU time, with or without a stack */
    /* The run's wall time, without what it lost waiting for a core. Shares of it do not change with
     * the load on the machine. */
    double unqueued_s;
    struct usage programs; /* by role, with their CPU time, faults and peaks */
};

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *computing_read(const struct weights *running, struct computing *out);
void computing_deinit(struct computing *computing);

double seconds_sum(const number_array *seconds);

typedef bool frame_test(const struct frame *frame);
/* By stack: its innermost frame that passes the test, as the stack that ends in that frame, or
 * NO_ROW. Allocated. */
long *stacks_find_frame(const struct profile *profile, frame_test *test);
