/* Who makes a run's wakeups: each kind of thread, at each line where it goes to sleep. */
#pragma once

#include "analyze/model/place.h"
#include "analyze/model/threads.h"

struct sleeper {
    const char *thread; /* empty if unknown */
    struct place place;
    enum activity activity;
    double wakeups;
    double heaviest; /* the wakeups of the place's stack */
};

struct sleepers {
    ARRAY(struct sleeper) ranked; /* those with the most first */
    double wakeups;               /* of the job, whether or not a stack was seen */
    double length_s;              /* of the window */

    struct thread_shares shares;
    struct weights weights;
};

/* The run must have stacks. `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *sleepers_read(struct run *run, struct sleepers *out);
/* In the idle phases alone. NAN: by the threshold that the run was recorded with. */
MUST_CHECK struct error *sleepers_read_idle(struct run *run, double idle_below_percent,
                                            struct sleepers *out);
void sleepers_deinit(struct sleepers *sleepers);
#define AUTO_SLEEPERS __attribute__((cleanup(sleepers_deinit)))

/* The one with the most wakeups, unless it has no stack; or NULL. */
const struct sleeper *sleepers_leader(const struct sleepers *sleepers);
/* "83% come from the thread NAME, which sleeps in PLACE". Allocated. */
char *sleeper_describe(const struct sleepers *sleepers, const struct sleeper *sleeper);
