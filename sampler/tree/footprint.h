/* One process's memory. PSS is costly to read, so between sweeps it is carried forward by the
 * change in anonymous RSS. Wherever sharing is in doubt the estimate errs low, and the doubt is
 * counted, so that a peak is never invented and the next sweep is spent where it matters. */
#pragma once

#include "proc/parse.h"

enum basis {
    BASIS_GUESS, /* not swept yet */
    BASIS_SWEPT,
    BASIS_UNSPLIT, /* swept, on a kernel that does not split PSS by kind */
    BASIS_REFUSED,
};

struct footprint {
    struct process_status status;
    bool known;        /* `status` could be read */
    bool shares_pages; /* it is a fork, or has made one */
    double faults, doubt_bytes;
    enum basis basis;
    /* At the last sweep. */
    double anonymous_rss_bytes, anonymous_bytes, file_bytes, shmem_bytes, uss_bytes, shared_bytes;
    /* At the last tick. */
    double previous_bytes, previous_rss_bytes, previous_high_water_bytes;
};

/* Forgets all, for a new process or program. A fork starts with its parent's pages. */
void footprint_reset(struct footprint *footprint, bool forked);
/* `status` is NULL for a process that holds no memory of its own: a zombie or a vfork child. */
void footprint_read(struct footprint *footprint, const struct process_status *status, double faults,
                    double page_bytes);
/* Takes a sweep's reading, with PSS and USS multiplied by `trust`. */
void footprint_swept(struct footprint *footprint, const struct rollup *rollup, double trust);

double footprint_rss(const struct footprint *footprint);
double footprint_anonymous_rss(const struct process_status *status);
double footprint_bytes(const struct footprint *footprint);
/* How much the estimate may be too low. */
double footprint_doubt(const struct footprint *footprint);
/* How far above the estimate it must have been since the last tick, going by its high-water mark.
 */
double footprint_spike(const struct footprint *footprint);
/* Sets every memory gauge. */
void footprint_gauges(const struct footprint *footprint, double values[SERIES_COUNT]);
void footprint_end_tick(struct footprint *footprint);
