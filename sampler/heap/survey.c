#include "sampler/heap/survey.h"

#include <math.h>

/* The header and padding around a large block are not worth a read. */
static void count_gap(struct pagemap *pagemap, enum pagemap_care care, uint64_t start, uint64_t end,
                      struct residency *sum)
{
    if (end > start && end - start >= pagemap->page_bytes)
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

double survey_weight(const struct survey *survey, const struct extent *extent)
{
    double bytes = residency_bytes(extent_pages(extent)), weight = extent->block->weight;
    bool is_over =
        survey->has_ceiling && extent_is_sampled(extent) && weight * bytes > survey->ceiling_bytes;
    return is_over ? survey->ceiling_bytes / bytes : weight;
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static void find_ceiling(struct survey *survey, const extent_list *extents, double room_bytes)
{
    AUTO_NUMBERS number_array sizes = {0};
    array_each (extent, extents)
        if (extent_is_sampled(*extent))
            *array_push(&sizes) = (*extent)->block->weight * residency_bytes(extent_pages(*extent));
    array_sort(&sizes, ascending);
    for (size_t i = 0; i < sizes.count && !survey->has_ceiling; i++) {
        survey->ceiling_bytes = room_bytes / (double)(sizes.count - i);
        survey->has_ceiling = sizes.items[i] > survey->ceiling_bytes;
        room_bytes -= sizes.items[i];
    }
}

/* The gaps hold the small blocks, of which the sampled ones give an estimate. */
static void take_out_sampled(struct survey *survey, const extent_list *extents, bool knows_malloc)
{
    struct residency *kept = &survey->pages[HEAP_KEPT], *rest = &survey->pages[HEAP_UNATTRIBUTED];
    struct residency sampled = {0}, by_malloc = {0};
    residency_add(rest, *kept, 1);
    find_ceiling(survey, extents, residency_bytes(*rest));
    array_each (extent, extents) {
        double weight = extent_is_sampled(*extent) ? survey_weight(survey, *extent) : 0;
        residency_add(&sampled, extent_pages(*extent), weight);
        if ((*extent)->block->source == BLOCK_MALLOC)
            residency_add(&by_malloc, extent_pages(*extent), weight);
    }
    struct residency spare = less(*rest, sampled);
    *rest = knows_malloc ? less(spare, less(*kept, by_malloc)) : spare;
    *kept = less(spare, *rest);
}

struct survey survey_take(struct pagemap *pagemap, enum pagemap_care care,
                          const struct regions *regions, const extent_list *extents,
                          bool knows_malloc)
{
    struct survey survey = {0};
    size_t next = 0;
    array_each (region, &regions->list)
        count_region(pagemap, care, region, extents, &next, &survey.pages[region->kind]);
    take_out_sampled(&survey, extents, knows_malloc);
    return survey;
}
