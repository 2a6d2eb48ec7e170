#include "sampler/memory/memory_estimate.h"

#include <math.h>

/* Even on a small node the kernel's RSS counters are off by up to about this much. */
#define SMALLEST_SPIKE_BYTES MIB

void memory_estimate_reset(struct memory_estimate *memory, bool forked)
{
    *memory = (struct memory_estimate){.shares_pages = forked, .faults = NAN};
    metrics_set_unknown(memory->scanned, SERIES_COUNT);
    /* What a fork holds when first seen may all be inherited. */
    if (forked)
        memory->anonymous_rss_bytes = memory->previous_rss_bytes = NAN;
}

double memory_estimate_anonymous_rss(const struct process_status *status)
{
    return known_or(status->anonymous_rss_bytes, known_or(status->values[METRIC_RSS], 0));
}

double memory_estimate_rss(const struct memory_estimate *memory)
{
    return known_or(memory->status.values[METRIC_RSS], 0);
}

double memory_estimate_mapped_rss(const struct memory_estimate *memory)
{
    return memory_estimate_rss(memory) - memory_estimate_anonymous_rss(&memory->status);
}

double memory_estimate_shmem(const struct memory_estimate *memory)
{
    return fmin(memory->shmem_bytes, memory->status.shmem_rss_bytes);
}

double memory_estimate_released(const struct memory_estimate *memory,
                                const struct process_status *status)
{
    double dropped = memory_estimate_rss(memory) - (status ? status->values[METRIC_RSS] : 0);
    double share =
        memory->anonymous_bytes + memory->file_bytes + memory->shmem_bytes - memory->uss_bytes;
    return fmax(0, fmin(dropped, known_or(share, 0)));
}

static void add_doubt(struct memory_estimate *memory, const struct process_status *status,
                      double faulted_bytes)
{
    double anonymous = memory_estimate_anonymous_rss(status),
           before = memory_estimate_anonymous_rss(&memory->status);
    memory->doubt_bytes +=
        fabs((status->values[METRIC_RSS] - anonymous) - memory_estimate_mapped_rss(memory));
    /* A copy on write leaves RSS as it was, and shows only as a fault. */
    if (memory->shares_pages)
        memory->doubt_bytes += fmax(0, faulted_bytes - (anonymous - before));
}

void memory_estimate_read(struct memory_estimate *memory, const struct process_status *status,
                          double faults, double page_bytes)
{
    struct process_status corrected = {0};
    double faulted_bytes = known_or(faults - memory->faults, 0) * page_bytes;
    /* Those of a first reading say nothing of copies on write, but do bear out its size. */
    double touched_bytes = memory->known ? faulted_bytes : known_or(faults, 0) * page_bytes;
    memory->tick_faulted_bytes += touched_bytes;
    if (status) {
        corrected = *status;
        status = &corrected;
        rss_drift_correct(&memory->drift, &corrected, touched_bytes);
        add_doubt(memory, status, faulted_bytes);
    }
    memory->status = corrected;
    memory->faults = faults;
    memory->known = memory->unlisted = true;
    if (status && isnan(memory->anonymous_rss_bytes)) {
        memory->anonymous_rss_bytes = memory_estimate_anonymous_rss(status);
        memory->doubt_bytes += memory->anonymous_rss_bytes;
        nonresident_inherit(&memory->nonresident, status);
        memory->inherited_bytes = fmax(0, memory->anonymous_rss_bytes - faults * page_bytes);
        memory->previous_rss_bytes = memory->previous_high_water_bytes =
            status->values[METRIC_HIGH_WATER];
    }
}

void memory_estimate_limit_inheritance(struct memory_estimate *memory, double most_bytes)
{
    double own_bytes = memory->anonymous_rss_bytes - most_bytes;
    if (!(own_bytes > 0))
        return;
    memory->anonymous_rss_bytes = most_bytes;
    memory->doubt_bytes -= own_bytes;
    memory->inherited_bytes = fmin(memory->inherited_bytes, most_bytes);
}

/* A scan comes after `status`. What was let go of in between, as at exec, must not pass for growth.
 */
static void drop_to_scan(struct memory_estimate *memory)
{
    struct process_status *status = &memory->status;
    double dropped = status->anonymous_rss_bytes - memory->anonymous_rss_bytes;
    if (dropped > 0) {
        status->anonymous_rss_bytes -= dropped;
        status->values[METRIC_RSS] -= dropped;
    }
    /* Nor for a spike, when the mark proves to have crept up before the drop. */
    if (dropped > SMALLEST_SPIKE_BYTES)
        memory->previous_high_water_bytes =
            status->values[METRIC_HIGH_WATER] + SMALLEST_SPIKE_BYTES;
}

void memory_estimate_scanned(struct memory_estimate *memory, const struct rollup *rollup,
                             double trust)
{
    const double *values = rollup->values;
    double pss = values[METRIC_PSS];
    memcpy(memory->scanned, values, sizeof memory->scanned);
    rss_drift_anchor(&memory->drift, &memory->status, rollup);
    memory->basis = isnan(values[METRIC_ANONYMOUS]) ? BASIS_UNSPLIT : BASIS_SCANNED;
    memory->anonymous_rss_bytes =
        known_or(rollup->anonymous_rss_bytes, memory_estimate_anonymous_rss(&memory->status));
    drop_to_scan(memory);
    double anonymous = known_or(values[METRIC_ANONYMOUS], fmin(pss, memory->anonymous_rss_bytes));
    double shmem = known_or(values[METRIC_SHMEM],
                            fmin(pss - anonymous, known_or(memory->status.shmem_rss_bytes, 0)));
    memory->anonymous_bytes = trust * anonymous;
    memory->shmem_bytes = trust * shmem;
    memory->file_bytes = trust * fmax(0, pss - anonymous - shmem);
    memory->uss_bytes = trust * values[METRIC_USS];
    memory->most_shared_bytes =
        fmax(memory->most_shared_bytes,
             rollup->rss_bytes - memory->anonymous_rss_bytes - (pss - anonymous));
    memory->doubt_bytes = (1 - trust) * pss;
    memory->inherited_bytes = 0;
}

static double growth(const struct memory_estimate *memory)
{
    return known_or(memory_estimate_anonymous_rss(&memory->status) - memory->anonymous_rss_bytes,
                    0);
}

static void split(const struct memory_estimate *memory, double values[SERIES_COUNT])
{
    const struct process_status *status = &memory->status;
    values[METRIC_ANONYMOUS] = fmin(fmax(0, memory->anonymous_bytes + growth(memory)),
                                    memory_estimate_anonymous_rss(status));
    values[METRIC_FILE] = fmin(memory->file_bytes, status->values[METRIC_FILE_RSS]);
    values[METRIC_SHMEM] = memory_estimate_shmem(memory);
    values[METRIC_PSS] = values[METRIC_ANONYMOUS] + values[METRIC_FILE] + values[METRIC_SHMEM];
}

double memory_estimate_bytes(const struct memory_estimate *memory)
{
    double values[SERIES_COUNT];
    split(memory, values);
    return values[METRIC_PSS];
}

double memory_estimate_doubt(const struct memory_estimate *memory)
{
    if (memory->basis == BASIS_REFUSED)
        return 0;
    return fmax(
        0, fmin(memory->doubt_bytes, memory_estimate_rss(memory) - memory_estimate_bytes(memory)));
}

double memory_estimate_side_doubt(const struct memory_estimate *memory)
{
    if (memory->basis == BASIS_REFUSED)
        return 0;
    return memory->drift.doubt_bytes + nonresident_doubt(&memory->nonresident, &memory->status);
}

double memory_estimate_spike(const struct memory_estimate *memory)
{
    double mark = memory->status.values[METRIC_HIGH_WATER], now = memory_estimate_bytes(memory);
    /* The few pages that a process touches on its way out do not make its end the peak. */
    bool has_ended = memory_estimate_rss(memory) == 0;
    double margin = has_ended ? SMALLEST_SPIKE_BYTES : 0;
    if (!(mark > memory->previous_high_water_bytes + margin))
        return 0;
    /* Measured from both sides, since pages that it shared may have come or gone meanwhile. */
    double spike = fmin(mark - memory_estimate_rss(memory),
                        memory->previous_bytes + mark - memory->previous_rss_bytes - now);
    double grown_bytes = fmax(0, memory_estimate_rss(memory) - memory->previous_rss_bytes);
    spike = rss_drift_credible(&memory->drift, spike, memory->tick_faulted_bytes - grown_bytes);
    spike -= memory->repeated_bytes;
    return spike > SMALLEST_SPIKE_BYTES ? spike : 0;
}

/* A gauge that is not estimated stays as it was last scanned, while the process holds memory. */
static double last_scanned(const struct memory_estimate *memory, int metric)
{
    return memory_estimate_rss(memory) > 0 ? memory->scanned[metric] : 0;
}

void memory_estimate_gauges(const struct memory_estimate *memory, double values[SERIES_COUNT])
{
    for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++) {
        if (metric_table[i].source == SOURCE_STATUS)
            values[i] = memory->known ? memory->status.values[i] : NAN;
        else if (metric_table[i].source == SOURCE_ROLLUP)
            values[i] = memory->known ? last_scanned(memory, i) : NAN;
    }
    values[METRIC_USS] = values[METRIC_SPIKE] = values[METRIC_MEMORY] = NAN;
    if (!memory->known)
        return;
    if (memory->basis != BASIS_REFUSED)
        nonresident_gauges(&memory->nonresident, values);
    split(memory, values);
    values[METRIC_USS] = fmin(fmax(0, memory->uss_bytes + growth(memory)), values[METRIC_PSS]);
    values[METRIC_SPIKE] = memory_estimate_spike(memory);
    values[METRIC_MEMORY] = values[METRIC_PSS] + values[METRIC_SPIKE];
    if (memory->basis == BASIS_REFUSED)
        values[METRIC_PSS] = values[METRIC_USS] = NAN;
    if (memory->basis == BASIS_REFUSED || memory->basis == BASIS_UNSPLIT)
        values[METRIC_ANONYMOUS] = values[METRIC_FILE] = values[METRIC_SHMEM] = NAN;
}

void memory_estimate_end_tick(struct memory_estimate *memory)
{
    if (isnan(memory->previous_rss_bytes))
        return;
    memory->tick_faulted_bytes = 0;
    memory->previous_bytes = memory_estimate_bytes(memory);
    memory->previous_rss_bytes = memory_estimate_rss(memory);
    memory->previous_high_water_bytes =
        fmax(memory->previous_high_water_bytes, memory->status.values[METRIC_HIGH_WATER]);
}
