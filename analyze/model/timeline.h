/* The tree's series in equal steps of time, however long the run. No peak of memory is lost. */
#pragma once

#include "analyze/model/run.h"

enum { SPARKLINE_STEPS = 56 };

struct timeline {
    double start_s, end_s;
    number_array cores, memory_bytes, read_bytes_per_s, write_bytes_per_s;
    /* At the busiest sample of each step, where a step holds several. The second is read plus
     * written. */
    number_array peak_cores, peak_bytes_per_s;
    double last_s;  /* of the whole run */
    size_t samples; /* likewise */
    union cell previous[TREE_COLUMNS],
        counted[TREE_COLUMNS]; /* the last row, and the last that rates cover */
};

/* Covers the run's window from its first moment to its last. */
MUST_CHECK struct error *timeline_read(const struct run *run, size_t steps, struct timeline *out);
/* Covers a stretch that may outlast the run, so that several runs can have the same steps. */
MUST_CHECK struct error *timeline_read_over(const struct run *run, struct stretch extent,
                                            size_t steps, struct timeline *out);
void timeline_deinit(struct timeline *timeline);
#define AUTO_TIMELINE __attribute__((cleanup(timeline_deinit)))

void timeline_draw_cpu(const struct timeline *timeline, struct answer *answer);
void timeline_draw_memory(const struct timeline *timeline, struct answer *answer);
/* The times at the two ends, to go under the sparklines. */
void timeline_draw_axis(const struct timeline *timeline, struct answer *answer);
