#include "sampler/tree/footprint.h"

#include <math.h>

/* The kernel's RSS counters are kept for each CPU, and are off by up to about this much. */
#define SMALLEST_SPIKE_BYTES MIB

void footprint_reset(struct footprint *footprint, bool forked)
{
    *footprint = (struct footprint){.shares_pages = forked, .faults = NAN};
    /* What a fork holds when first seen may all be inherited. */
    if (forked)
        footprint->anonymous_rss_bytes = footprint->previous_rss_bytes = NAN;
}

double footprint_anonymous_rss(const struct process_status *status)
{
    return known_or(status->anonymous_rss_bytes, known_or(status->values[METRIC_RSS], 0));
}

double footprint_rss(const struct footprint *footprint)
{
    return known_or(footprint->status.values[METRIC_RSS], 0);
}

static void add_doubt(struct footprint *footprint, const struct process_status *status,
                      double faulted_bytes)
{
    double anonymous = footprint_anonymous_rss(status),
           before = footprint_anonymous_rss(&footprint->status);
    footprint->doubt_bytes +=
        fabs((status->values[METRIC_RSS] - anonymous) - (footprint_rss(footprint) - before));
    /* A copy on write leaves RSS as it was, and shows only as a fault. */
    if (footprint->shares_pages)
        footprint->doubt_bytes += fmax(0, faulted_bytes - (anonymous - before));
}

void footprint_read(struct footprint *footprint, const struct process_status *status, double faults,
                    double page_bytes)
{
    static const struct process_status empty;
    if (status)
        add_doubt(footprint, status, known_or(faults - footprint->faults, 0) * page_bytes);
    footprint->status = status ? *status : empty;
    footprint->faults = faults;
    footprint->known = true;
    if (status && isnan(footprint->anonymous_rss_bytes)) {
        footprint->anonymous_rss_bytes = footprint_anonymous_rss(status);
        footprint->doubt_bytes += footprint->anonymous_rss_bytes;
        footprint->previous_rss_bytes = footprint->previous_high_water_bytes =
            status->values[METRIC_HIGH_WATER];
    }
}

void footprint_swept(struct footprint *footprint, const struct rollup *rollup, double trust)
{
    const double *values = rollup->values;
    double pss = values[METRIC_PSS];
    footprint->basis = isnan(values[METRIC_ANONYMOUS]) ? BASIS_UNSPLIT : BASIS_SWEPT;
    footprint->anonymous_rss_bytes =
        known_or(rollup->anonymous_rss_bytes, footprint_anonymous_rss(&footprint->status));
    double anonymous =
        known_or(values[METRIC_ANONYMOUS], fmin(pss, footprint->anonymous_rss_bytes));
    double shmem = known_or(values[METRIC_SHMEM],
                            fmin(pss - anonymous, known_or(footprint->status.shmem_rss_bytes, 0)));
    footprint->anonymous_bytes = trust * anonymous;
    footprint->shmem_bytes = trust * shmem;
    footprint->file_bytes = trust * fmax(0, pss - anonymous - shmem);
    footprint->uss_bytes = trust * values[METRIC_USS];
    footprint->shared_bytes = known_or(rollup->rss_bytes - pss, 0);
    footprint->doubt_bytes = (1 - trust) * pss;
}

static double growth(const struct footprint *footprint)
{
    return known_or(footprint_anonymous_rss(&footprint->status) - footprint->anonymous_rss_bytes,
                    0);
}

static void split(const struct footprint *footprint, double values[SERIES_COUNT])
{
    const struct process_status *status = &footprint->status;
    values[METRIC_ANONYMOUS] = fmin(fmax(0, footprint->anonymous_bytes + growth(footprint)),
                                    footprint_anonymous_rss(status));
    values[METRIC_FILE] = fmin(footprint->file_bytes, status->values[METRIC_FILE_RSS]);
    values[METRIC_SHMEM] = fmin(footprint->shmem_bytes, status->shmem_rss_bytes);
    values[METRIC_PSS] = values[METRIC_ANONYMOUS] + values[METRIC_FILE] + values[METRIC_SHMEM];
}

double footprint_bytes(const struct footprint *footprint)
{
    double values[SERIES_COUNT];
    split(footprint, values);
    return values[METRIC_PSS];
}

double footprint_doubt(const struct footprint *footprint)
{
    if (footprint->basis == BASIS_REFUSED)
        return 0;
    return fmax(
        0, fmin(footprint->doubt_bytes, footprint_rss(footprint) - footprint_bytes(footprint)));
}

double footprint_spike(const struct footprint *footprint)
{
    double mark = footprint->status.values[METRIC_HIGH_WATER], now = footprint_bytes(footprint);
    /* The few pages that a process touches on its way out do not make its end the peak. */
    if (!(mark > footprint->previous_high_water_bytes +
                     (footprint_rss(footprint) ? 0 : SMALLEST_SPIKE_BYTES)))
        return 0;
    /* Measured from both sides, since pages that it shared may have come or gone meanwhile. */
    double spike = fmin(mark - footprint_rss(footprint),
                        footprint->previous_bytes + mark - footprint->previous_rss_bytes - now);
    return spike > SMALLEST_SPIKE_BYTES ? spike : 0;
}

void footprint_gauges(const struct footprint *footprint, double values[SERIES_COUNT])
{
    for (int i = METRIC_MEMORY; i <= METRIC_HIGH_WATER; i++)
        values[i] = footprint->known ? footprint->status.values[i] : NAN;
    if (!footprint->known)
        return;
    split(footprint, values);
    values[METRIC_USS] =
        fmin(fmax(0, footprint->uss_bytes + growth(footprint)), values[METRIC_PSS]);
    values[METRIC_SPIKE] = footprint_spike(footprint);
    values[METRIC_MEMORY] = values[METRIC_PSS] + values[METRIC_SPIKE];
    if (footprint->basis == BASIS_REFUSED)
        values[METRIC_PSS] = values[METRIC_USS] = NAN;
    if (footprint->basis == BASIS_REFUSED || footprint->basis == BASIS_UNSPLIT)
        values[METRIC_ANONYMOUS] = values[METRIC_FILE] = values[METRIC_SHMEM] = NAN;
}

void footprint_end_tick(struct footprint *footprint)
{
    if (isnan(footprint->previous_rss_bytes))
        return;
    footprint->previous_bytes = footprint_bytes(footprint);
    footprint->previous_rss_bytes = footprint_rss(footprint);
    footprint->previous_high_water_bytes =
        fmax(footprint->previous_high_water_bytes, footprint->status.values[METRIC_HIGH_WATER]);
}
