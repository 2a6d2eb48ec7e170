/* Keeps the kernel's approximate counters of RSS from overriding what a scan counted exactly.
 *
 * On a large node each counter may be off by a hundred MiB, and may catch up at any moment. So a
 * reading starts from the last scan's count and follows the counter only as far as page faults bear
 * it out, or as drift cannot explain. What it does not follow is doubt, for the next scan. */
#pragma once

#include "proc/parse.h"

enum rss_kind { RSS_ANONYMOUS, RSS_FILE, RSS_SHMEM, RSS_KINDS };

/* A zeroed one takes the counters as they are. */
struct rss_drift {
    double limit_bytes;                                          /* for each counter */
    double counted[RSS_KINDS];                                   /* as the kernel last gave them */
    double counted_at_scan[RSS_KINDS], exact_at_scan[RSS_KINDS]; /* 0 before the first */
    double faulted_bytes;                                        /* since the scan */
    double doubt_bytes;
};

/* Corrects a new reading. `faulted_bytes` is since the one before. */
void rss_drift_correct(struct rss_drift *drift, struct process_status *status,
                       double faulted_bytes);
/* Takes a scan that came just after that reading, and corrects the reading again. */
void rss_drift_anchor(struct rss_drift *drift, struct process_status *status,
                      const struct rollup *rollup);
/* The part of a rise in the kernel's high-water mark that cannot have been drift. */
double rss_drift_credible(const struct rss_drift *drift, double rise_bytes, double faulted_bytes);
