#include "sampler/heap/reading.h"

#include <math.h>

#include "proc/base/clock.h"

/* Pages may leave a full block unannounced, by madvise or to swap, while others make up for them.
 */
#define RELIED_ON_S 10.0
#define FULL_SHARE 0.998
enum { READS_PER_CLOCK_LOOK = 16 };

struct candidate {
    struct extent *extent;
    double urgency;
};

/* How many bytes may have changed, weighted by age so that every block has its turn. */
static double urgency(const struct reading_round *round, const struct extent *extent)
{
    const struct reading *reading = &extent->reading;
    double age_s = round->now_s - reading->time_s, length = extent_length(extent);
    bool is_relied_on =
        reading->time_s && reading->time_s >= round->doubted_s && age_s < RELIED_ON_S;
    double open_bytes = is_relied_on ? length - reading->pages.own_bytes : length;
    bool is_worth_care = round->care == PAGEMAP_THOROUGH && !extent_is_sampled(extent);
    if (extent->is_hugetlb || open_bytes <= (1 - FULL_SHARE) * length ||
        (age_s == 0 && !is_worth_care))
        return 0;
    return extent->block->weight * open_bytes * (fmin(age_s, RELIED_ON_S) + 0.01);
}

static int most_urgent_first(const void *left, const void *right)
{
    return COMPARE(((const struct candidate *)right)->urgency,
                   ((const struct candidate *)left)->urgency);
}

/* Where the kernel does not tell them apart, pages that seem shared in a block that nobody else
 * holds were only ever read. Those that were resident before were not: a fork has taken them, and
 * has not reported yet. */
static void discount_zero_pages(unsigned holders, struct residency before, struct reading *reading)
{
    double forked_bytes = fmax(0, residency_bytes(before) - reading->pages.own_bytes);
    if (holders == 1)
        reading->zero_bytes = fmax(0, reading->pages.shared_bytes - forked_bytes);
    reading->zero_bytes = fmin(reading->zero_bytes, reading->pages.shared_bytes);
    reading->pages.shared_bytes -= reading->zero_bytes;
}

static void read_extent(struct reading_round *round, struct extent *extent)
{
    struct reading before = extent->reading;
    struct reading now = {round->now_s,
                          pagemap_count(round->pagemap, extent->start, extent->end, round->care),
                          .zero_bytes = before.zero_bytes};
    if (!round->pagemap->tells_zero_pages)
        discount_zero_pages(extent_holders(extent, round->family_size), before.pages, &now);
    now.grown_bytes = now.pages.own_bytes - before.pages.own_bytes;
    if (before.time_s == round->now_s)
        now.grown_bytes += before.grown_bytes;
    now.grown_bytes = fmax(0, now.grown_bytes);
    *array_push(&round->replaced) = (struct replaced_reading){extent, before};
    extent->reading = now;
}

void reading_take(struct reading_round *round, const extent_list *extents)
{
    ARRAY(struct candidate) candidates = {0};
    array_each (extent, extents) {
        struct candidate candidate = {*extent, urgency(round, *extent)};
        if (candidate.urgency > 0)
            *array_push(&candidates) = candidate;
    }
    array_sort(&candidates, most_urgent_first);
    for (size_t i = 0; i < candidates.count && !round->pagemap->has_failed; i++) {
        read_extent(round, candidates.items[i].extent);
        bool looks = round->care == PAGEMAP_THOROUGH || (i + 1) % READS_PER_CLOCK_LOOK == 0;
        if (looks && clock_seconds(CLOCK_THREAD_CPUTIME_ID) > round->deadline_s)
            break;
    }
    array_free(&candidates);
}

void reading_undo(struct reading_round *round)
{
    while (round->replaced.count) {
        const struct replaced_reading *last = &round->replaced.items[--round->replaced.count];
        last->extent->reading = last->reading;
    }
}

void reading_round_deinit(struct reading_round *round)
{
    array_free(&round->replaced);
}
