/* A process's static arrays, as extents. */
#pragma once

#include "proc/maps.h"
#include "sampler/heap/extent.h"

struct static_module {
    uint64_t code_start, inode;
    size_t extent_count;
};

/* Zeroed, it is empty. */
struct statics {
    extent_array extents;
    ARRAY(struct static_module) modules; /* in the order of their extents */
};

/* Makes them those of these modules. Readings of modules that were there before are kept. */
void statics_update(struct statics *statics, struct naming_queue *queue, pid_t pid,
                    const code_mapping_array *modules);
void statics_deinit(struct statics *statics);
