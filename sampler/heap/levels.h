/* Writes snapshots as rows of heap samples: only the levels that have changed enough to matter.
 * While names in its stacks are loading, a snapshot waits, and later ones wait behind it. */
#pragma once

#include "sampler/heap/shares.h"

struct snapshot {
    double time_s;
    long process;
    heap_sample_array samples;
    bool is_end; /* of the process, which needs no rows */
};

/* Set the first member, and the rest to zero. */
struct levels {
    struct naming_queue *naming_queue;
    ARRAY(struct snapshot) waiting;
    struct map by_process; /* to a heap_sample_array of what was written */
    double rows;
};

/* Takes over the snapshot's samples. */
void levels_add(struct levels *levels, struct snapshot snapshot);
/* Writes the snapshots whose names have come. Returns whether that was all of them. */
bool levels_release(struct levels *levels);
