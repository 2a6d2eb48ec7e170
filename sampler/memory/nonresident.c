#include "sampler/memory/nonresident.h"

#include <math.h>

void nonresident_inherit(struct nonresident *nonresident, const struct process_status *status)
{
    nonresident->swap_bytes = known_or(status->values[METRIC_SWAP], 0);
}

void nonresident_scanned(struct nonresident *nonresident, struct process_status *status,
                         const struct rollup *rollup, double hugetlb_share)
{
    double swap_bytes = known_or(status->values[METRIC_SWAP], 0);
    double own_swap_bytes = known_or(rollup->swap_share_bytes, swap_bytes);
    double hugetlb_bytes = known_or(status->values[METRIC_HUGETLB], 0);
    double others_hugetlb_bytes = known_or(rollup->shared_hugetlb_bytes * (1 - hugetlb_share), 0);
    double own_share = rollup->values[METRIC_ANONYMOUS] / rollup->anonymous_rss_bytes;
    /* A process that sleeps is not read again, though its pages go on being swapped out. */
    swap_bytes = fmax(swap_bytes, fmin(rollup->swap_bytes, own_swap_bytes / own_share));
    if (swap_bytes > 0)
        status->values[METRIC_SWAP] = swap_bytes;
    *nonresident = (struct nonresident){
        .swap_bytes = swap_bytes,
        .own_swap_bytes = own_swap_bytes,
        .hugetlb_bytes = hugetlb_bytes,
        .own_hugetlb_bytes = fmax(0, hugetlb_bytes - others_hugetlb_bytes),
        .others_share = own_share < 1 ? 1 - own_share : 0,
    };
}

void nonresident_gauges(const struct nonresident *nonresident, double values[SERIES_COUNT])
{
    double change = values[METRIC_SWAP] - nonresident->swap_bytes;
    if (change > 0)
        change *= 1 - nonresident->others_share;
    if (!isnan(change))
        values[METRIC_SWAP] = fmax(0, nonresident->own_swap_bytes + change);
    if (values[METRIC_HUGETLB] > nonresident->own_hugetlb_bytes)
        values[METRIC_HUGETLB] = nonresident->own_hugetlb_bytes;
}

double nonresident_doubt(const struct nonresident *nonresident, const struct process_status *status)
{
    return fmax(0, status->values[METRIC_HUGETLB] - nonresident->hugetlb_bytes) +
           fmax(0, status->values[METRIC_SWAP] - nonresident->swap_bytes) *
               nonresident->others_share;
}
