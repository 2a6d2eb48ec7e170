/* Adds up the tree's memory at a tick when some of it came and went since the last.
 *
 * Spikes of two processes need not have coincided, so only the larger counts, on top of what the
 * others held throughout. */
#pragma once

#include "sampler/memory/memory_estimate.h"

/* Zeroed at the start of each tick. */
struct spikes {
    double held_bytes;     /* at this tick, without any spike */
    double steady_bytes;   /* held both at the last tick and at this one */
    double surplus_bytes;  /* the most that one process's spike stood above its own steady part */
    double own_file_bytes; /* of that process */
    double largest_anonymous_bytes;
};

/* `values` are the process's gauges. Call it before `memory_estimate_end_tick`. */
void spikes_add(struct spikes *spikes, const struct memory_estimate *memory,
                const double values[SERIES_COUNT]);
/* Sets METRIC_MEMORY and METRIC_SPIKE in the sums of the tree's gauges, and adds the shared memory
 * that no process maps. */
void spikes_place(const struct spikes *spikes, double unmapped_bytes, double sums[SERIES_COUNT]);
