/* Counts the anonymous pages that lie outside every known block, by what their mappings are for. */
#pragma once

#include "sampler/heap/regions.h"

struct survey {
    struct residency pages[HEAP_KINDS];
    /* Where sampled blocks stand for more pages than there are, those that stand for the most are
     * the least sure. This is then the most that any may count for. */
    bool has_ceiling;
    double ceiling_bytes;
};

/* What an extent's pages are to be multiplied by. */
double survey_weight(const struct survey *survey, const struct extent *extent);
/* `extents` must be sorted and read. Without `knows_malloc`, nothing is called freed. */
struct survey survey_take(struct pagemap *pagemap, enum pagemap_care care,
                          const struct regions *regions, const extent_list *extents,
                          bool knows_malloc);
