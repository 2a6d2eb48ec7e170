/* Counts the anonymous pages that lie outside every known block, by what their mappings are for. */
#pragma once

#include "sampler/heap/regions.h"

struct survey {
    struct residency pages[HEAP_KINDS];
    /* What sampled blocks must be scaled by to fit in the pages that there are: at most 1. */
    double sample_scale;
};

/* `extents` must be sorted and read. Without `knows_malloc`, nothing is called freed. */
struct survey survey_take(struct pagemap *pagemap, enum pagemap_care care,
                          const struct regions *regions, const extent_list *extents,
                          bool knows_malloc);
