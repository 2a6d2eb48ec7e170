/* One process's memory. PSS is costly to read, so between scans it is carried forward by the
 * change in anonymous RSS. Wherever sharing is in doubt the estimate errs low, and the doubt is
 * counted, so that a peak is never invented and the next scan is spent where it matters. */
#pragma once

#include "sampler/memory/nonresident.h"
#include "sampler/memory/rss_drift.h"

enum basis {
    BASIS_GUESS, /* not scanned yet */
    BASIS_SCANNED,
    BASIS_UNSPLIT, /* scanned, on a kernel that does not split PSS by kind */
    BASIS_REFUSED,
};

struct memory_estimate {
    struct process_status status;
    bool known;        /* `status` could be read */
    bool shares_pages; /* it is a fork, or has made one */
    bool unlisted;     /* it has run since its shared memory was looked for */
    double faults, doubt_bytes;
    double
        inherited_bytes; /* the part of the doubt that a fork can only have had from its parent */
    /* Of files and shared memory: what it maps a second time, its sizes when that was last checked,
     * and the most by which a scan showed its RSS to exceed its share. */
    double repeated_bytes, checked_mapped_bytes, checked_virtual_bytes, most_shared_bytes;
    enum basis basis;
    struct rss_drift drift;
    struct nonresident nonresident;
    double tick_faulted_bytes; /* since the last tick */
    /* At the last scan. */
    double scanned[SERIES_COUNT]; /* the metrics of SOURCE_ROLLUP */
    double anonymous_rss_bytes, anonymous_bytes, file_bytes, shmem_bytes, uss_bytes;
    double unmeasured_shmem_bytes; /* see shared_objects.h */
    /* At the last tick. */
    double previous_bytes, previous_rss_bytes, previous_high_water_bytes;
};

/* Forgets all, for a new process or program. A fork starts with its parent's pages. */
void memory_estimate_reset(struct memory_estimate *memory, bool forked);
/* `status` is NULL for a process that holds no memory of its own: a zombie or a vfork child. */
void memory_estimate_read(struct memory_estimate *memory, const struct process_status *status,
                          double faults, double page_bytes);
/* For a fork's first reading: what it holds beyond the most that it can have inherited is its own.
 */
void memory_estimate_limit_inheritance(struct memory_estimate *memory, double most_bytes);
/* Takes a scan's reading, with PSS and USS multiplied by `trust`. */
void memory_estimate_scanned(struct memory_estimate *memory, const struct rollup *rollup,
                             double trust);

double memory_estimate_rss(const struct memory_estimate *memory);
double memory_estimate_anonymous_rss(const struct process_status *status);
/* The RSS of its files and shared memory. */
double memory_estimate_mapped_rss(const struct memory_estimate *memory);
double memory_estimate_shmem(const struct memory_estimate *memory);
/* What the others that share its pages have gained, if it has gone on to `status`, or to NULL. */
double memory_estimate_released(const struct memory_estimate *memory,
                                const struct process_status *status);
double memory_estimate_bytes(const struct memory_estimate *memory);
/* How much the estimate may be too low. */
double memory_estimate_doubt(const struct memory_estimate *memory);
/* What else a scan would settle: drifting counters, swap and huge pages. */
double memory_estimate_side_doubt(const struct memory_estimate *memory);
/* How far above the estimate its high-water mark shows it to have been since the last tick. */
double memory_estimate_spike(const struct memory_estimate *memory);
/* Sets the gauges of SOURCE_STATUS and SOURCE_ROLLUP, and those that are derived from them. */
void memory_estimate_gauges(const struct memory_estimate *memory, double values[SERIES_COUNT]);
void memory_estimate_end_tick(struct memory_estimate *memory);
