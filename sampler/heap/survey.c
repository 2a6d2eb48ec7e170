#include "sampler/heap/survey.h"

#include <math.h>

/* Such as an allocator's header and padding around a large block. It is not worth a read. */
#define SLIVER_PAGES 1

static void count_gap(struct pagemap *pagemap, enum pagemap_care care, uint64_t start, uint64_t end,
                      struct residency *sum)
{
    if (end > start && end - start >= SLIVER_PAGES * pagemap->page_bytes)
        residency_add(sum, pagemap_count(pagemap, start, end, care), 1);
}

/* `next` is the first extent that may reach into the region, and is moved on. */
static void count_region(struct pagemap *pagemap, enum pagemap_care care,
                         const struct region *region, const extent_list *extents, size_t *next,
                         struct residency *sum)
{
    uint64_t from = region->start;
    for (; *next < extents->count && extents->items[*next]->start < region->end; ++*next) {
        struct extent *extent = extents->items[*next];
        extent->is_hugetlb = region->is_hugetlb && extent->end > region->start;
        if (extent->end <= from || extent_is_sampled(extent) || region->is_hugetlb)
            continue;
        count_gap(pagemap, care, from, extent->start, sum);
        from = extent->end;
        if (from > region->end)
            return;
    }
    if (!region->is_hugetlb)
        count_gap(pagemap, care, from, region->end, sum);
}

static struct residency less(struct residency whole, struct residency part)
{
    return (struct residency){fmax(0, whole.own_bytes - part.own_bytes),
                              fmax(0, whole.shared_bytes - part.shared_bytes)};
}

/* The gaps hold the small blocks, of which the sampled ones give an estimate. */
static void take_out_sampled(struct survey *survey, const extent_list *extents, bool knows_malloc)
{
    struct residency sampled = {0}, by_malloc = {0};
    array_each (extent, extents) {
        double weight = extent_is_sampled(*extent) ? (*extent)->block->weight : 0;
        residency_add(&sampled, extent_pages(*extent), weight);
        if ((*extent)->block->source == BLOCK_MALLOC)
            residency_add(&by_malloc, extent_pages(*extent), weight);
    }
    struct residency *kept = &survey->pages[HEAP_KEPT], *rest = &survey->pages[HEAP_UNATTRIBUTED];
    residency_add(rest, *kept, 1);
    if (residency_bytes(sampled) > residency_bytes(*rest))
        survey->sample_scale = residency_bytes(*rest) / residency_bytes(sampled);
    struct residency spare = less(*rest, sampled);
    *rest = knows_malloc ? less(spare, less(*kept, by_malloc)) : spare;
    *kept = less(spare, *rest);
}

struct survey survey_take(struct pagemap *pagemap, enum pagemap_care care,
                          const struct regions *regions, const extent_list *extents,
                          bool knows_malloc)
{
    struct survey survey = {.sample_scale = 1};
    size_t next = 0;
    array_each (region, &regions->list)
        count_region(pagemap, care, region, extents, &next, &survey.pages[region->kind]);
    take_out_sampled(&survey, extents, knows_malloc);
    return survey;
}
