/* How many cores the sampled threads have kept busy in about the last ten seconds. */
#pragma once

#include <stdbool.h>

/* Zeroed, it is ready for use. */
struct recent_load {
    double new_cpu_s;     /* the caller adds to it between updates */
    double cpu_s, wall_s; /* sums in which the past fades */
    double updated_s;
    bool started;
};

/* Returns the number of cores. The first call only starts the clock, and returns 0. */
double recent_load_update(struct recent_load *load, double now_s);
