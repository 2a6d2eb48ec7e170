/* A process's swap and reserved huge pages, which RSS and PSS leave out. `status` counts either in
 * full for each process that shares it, so the sum over a tree needs what scans say of sharing.
 * Between scans the estimate errs low. */
#pragma once

#include "proc/parse.h"

/* A zeroed one has not been scanned. */
struct nonresident {
    /* At the last scan: what `status` counted, and the process's own part of that. */
    double swap_bytes, own_swap_bytes, hugetlb_bytes, own_hugetlb_bytes;
    double others_share; /* of its heap and stack, and so of what is swapped out next; 0 to 1 */
};

/* For the first reading of a fork, all of whose swap may be its parent's. */
void nonresident_inherit(struct nonresident *nonresident, const struct process_status *status);
/* `hugetlb_share` is the part of its shared huge pages that are to count as its own. */
void nonresident_scanned(struct nonresident *nonresident, struct process_status *status,
                         const struct rollup *rollup, double hugetlb_share);
/* Lowers METRIC_SWAP and METRIC_HUGETLB from the figures of `status` to the process's own part. */
void nonresident_gauges(const struct nonresident *nonresident, double values[SERIES_COUNT]);
/* How much a scan could add to them. */
double nonresident_doubt(const struct nonresident *nonresident,
                         const struct process_status *status);
