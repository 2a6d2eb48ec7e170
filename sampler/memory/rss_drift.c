#include "sampler/memory/rss_drift.h"

#include <math.h>
#include <string.h>

/* No program that has begun to run has less, though its counters may all show 0. */
#define LEAST_RSS_BYTES (64 * KIB)

static double clamp(double value, double low, double high)
{
    return fmin(fmax(value, low), high);
}

static void set_rss(struct process_status *status, const double bytes[RSS_KINDS])
{
    status->anonymous_rss_bytes = bytes[RSS_ANONYMOUS];
    status->values[METRIC_FILE_RSS] = bytes[RSS_FILE];
    status->shmem_rss_bytes = bytes[RSS_SHMEM];
    status->values[METRIC_RSS] =
        fmax(LEAST_RSS_BYTES, bytes[RSS_ANONYMOUS] + bytes[RSS_FILE] + bytes[RSS_SHMEM]);
    status->values[METRIC_HIGH_WATER] =
        fmax(status->values[METRIC_HIGH_WATER], status->values[METRIC_RSS]);
}

static bool applies(const struct rss_drift *drift)
{
    const double *counted = drift->counted;
    return drift->limit_bytes > 0 &&
           !isnan(counted[RSS_ANONYMOUS] + counted[RSS_FILE] + counted[RSS_SHMEM]);
}

double rss_drift_credible(const struct rss_drift *drift, double rise_bytes, double faulted_bytes)
{
    return clamp(faulted_bytes, rise_bytes - drift->limit_bytes, rise_bytes);
}

/* A counter that moves towards the exact count may only be catching up. */
static double follow(const struct rss_drift *drift, enum rss_kind kind)
{
    double counted = drift->counted[kind], exact = drift->exact_at_scan[kind];
    double change = counted - drift->counted_at_scan[kind];
    if (change <= 0)
        return fmax(exact + change, fmin(counted, exact));
    return exact +
           rss_drift_credible(drift, clamp(counted - exact, 0, change), drift->faulted_bytes);
}

void rss_drift_correct(struct rss_drift *drift, struct process_status *status, double faulted_bytes)
{
    drift->counted[RSS_ANONYMOUS] = status->anonymous_rss_bytes;
    drift->counted[RSS_FILE] = status->values[METRIC_FILE_RSS];
    drift->counted[RSS_SHMEM] = status->shmem_rss_bytes;
    drift->faulted_bytes += faulted_bytes;
    if (!applies(drift))
        return;
    double bytes[RSS_KINDS], grown_bytes = 0, unfollowed_bytes = 0;
    for (enum rss_kind kind = 0; kind < RSS_KINDS; kind++) {
        bytes[kind] = follow(drift, kind);
        double followed = bytes[kind] - drift->exact_at_scan[kind];
        grown_bytes += fmax(0, followed);
        unfollowed_bytes += fabs(drift->counted[kind] - drift->counted_at_scan[kind] - followed);
    }
    set_rss(status, bytes);
    drift->doubt_bytes =
        fmin(drift->limit_bytes, fmax(unfollowed_bytes, drift->faulted_bytes - grown_bytes));
}

void rss_drift_anchor(struct rss_drift *drift, struct process_status *status,
                      const struct rollup *rollup)
{
    const double *counted = drift->counted;
    double mapped_bytes = rollup->rss_bytes - rollup->anonymous_rss_bytes;
    drift->faulted_bytes = drift->doubt_bytes = 0;
    if (!applies(drift) || isnan(mapped_bytes))
        return;
    /* A scan divides only PSS between files and shared memory, which bounds each from below. */
    double shmem_bytes = clamp(counted[RSS_SHMEM], known_or(rollup->values[METRIC_SHMEM], 0),
                               mapped_bytes - known_or(rollup->values[METRIC_FILE], 0));
    const double exact[RSS_KINDS] = {[RSS_ANONYMOUS] = rollup->anonymous_rss_bytes,
                                     [RSS_FILE] = mapped_bytes - shmem_bytes,
                                     [RSS_SHMEM] = shmem_bytes};
    /* A larger difference is a change between the reading and the scan. */
    for (enum rss_kind kind = 0; kind < RSS_KINDS; kind++)
        drift->exact_at_scan[kind] = clamp(fmax(0, exact[kind]), counted[kind] - drift->limit_bytes,
                                           counted[kind] + drift->limit_bytes);
    memcpy(drift->counted_at_scan, counted, sizeof drift->counted_at_scan);
    set_rss(status, drift->exact_at_scan);
}
