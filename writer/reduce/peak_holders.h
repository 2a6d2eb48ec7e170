/* Who held the memory at a run's peak, from its heap samples as they go by. They may come later
 * than the other rows of their time, as they do while names are loading. */
#pragma once

#include <jansson.h>

#include "writer/reduce/profile.h"

struct heap_level {
    long process, stack;
    double bytes;
};
typedef ARRAY(struct heap_level) heap_level_array;

struct process_end {
    long process;
    double time_s;
};

/* Zeroed, it is empty. */
struct peak_holders {
    bool has_rows;
    double time_s; /* of the last sample */
    heap_level_array levels;
    struct map positions; /* by process and stack; plus one */
    ARRAY(struct process_end) ends;
    heap_level_array at_peak;
    /* For a peak that is known only at the end, from the kernel's mark. */
    heap_level_array highest;
    double highest_bytes;
    number_array most_bytes; /* by stack: the most that it ever held in one process */
};

/* For the tables of heap samples and of process samples. `peak_s` is when the peak so far was. */
void peak_holders_add(struct peak_holders *holders, const struct profile *profile, double peak_s,
                      enum table_id table, const union cell *row);
/* Sets `out` to the bytes of each stack. */
void peak_holders_by_stack(const struct peak_holders *holders, double peak_s, double peak_bytes,
                           number_array *out);
/* Sets "held_by" to the largest, each at the nearest line of the user's own code. */
void peak_holders_set_leaders(const struct profile *profile, const number_array *bytes,
                              json_t *summary);
void peak_holders_deinit(struct peak_holders *holders);
