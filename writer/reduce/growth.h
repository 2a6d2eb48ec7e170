/* Finds sustained growth of memory in the tree's rows, as they arrive and in constant space.
 *
 * Growth is sustained when the floor of memory rises in every eighth of the run after startup, and
 * is not slowing to a stop. A cache that levels off fails the second test, and a sawtooth the
 * first. Mapped files are left out: the kernel can drop them, and the job's share of a library
 * moves whenever a stranger loads it. */
#pragma once

#include "writer/schema.h"

enum { GROWTH_BUCKETS = 512 };

/* Zeroed, it is ready for use. */
struct growth {
    double start_s, width_s, end_s;
    struct level {
        double time_s, bytes;
    } lowest[GROWTH_BUCKETS]; /* of each stretch of `width_s`; 0 bytes where it has no sample */
};

struct growth_figures {
    double bytes_per_s; /* 0 if it is not sustained; unknown if the run is too short to say */
    double low_bytes_per_s, high_bytes_per_s; /* a 95% interval */
    double from_s, to_s, last_bytes;
};

#define GROWTH_COLUMNS (COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE) | COLUMN(METRIC_FILE))

/* The bytes that count, in a row of the tree or of a process. */
double growth_level(const union cell *row);
/* A row_visitor for the tree's table. */
void growth_add(void *growth, enum table_id table, const union cell *row);
/* `startup_s` may be unknown. */
struct growth_figures growth_find(const struct growth *growth, double startup_s);
