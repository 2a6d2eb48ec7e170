#include "sampler/heap/extent.h"

struct extent extent_create(uint64_t start, uint64_t end, struct block like)
{
    struct block *block = allocate(1, sizeof *block);
    *block = like;
    block->holders = 1;
    origin_keep(block->origin);
    return (struct extent){start, end, block};
}

void extent_release(struct extent *extent)
{
    if (--extent->block->holders)
        return;
    origin_release(extent->block->origin);
    free(extent->block);
}

void extents_clear(extent_array *extents)
{
    array_each (extent, extents)
        extent_release(extent);
    extents->count = 0;
}

struct residency extent_pages(const struct extent *extent)
{
    if (extent->is_hugetlb)
        return (struct residency){0};
    if (!extent->reading.time_s && extent_is_sampled(extent))
        return (struct residency){.own_bytes = extent_length(extent)};
    return extent->reading.pages;
}
