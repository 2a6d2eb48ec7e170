#include "sampler/memory/spikes.h"

#include <math.h>

void spikes_add(struct spikes *spikes, const struct memory_estimate *memory,
                const double values[SERIES_COUNT])
{
    if (isnan(values[METRIC_MEMORY]))
        return;
    double held = values[METRIC_MEMORY] - values[METRIC_SPIKE];
    double steady = fmin(held, memory->previous_bytes);
    double surplus = values[METRIC_MEMORY] - steady;
    spikes->held_bytes += held;
    spikes->steady_bytes += steady;
    if (values[METRIC_SPIKE] > 0 && surplus > spikes->surplus_bytes) {
        spikes->surplus_bytes = surplus;
        spikes->own_file_bytes = values[METRIC_FILE];
    }
    spikes->largest_anonymous_bytes =
        fmax(spikes->largest_anonymous_bytes, memory->status.anonymous_rss_bytes);
}

void spikes_place(const struct spikes *spikes, double unmapped_bytes, double sums[SERIES_COUNT])
{
    if (isnan(sums[METRIC_MEMORY]))
        return;
    double held = fmax(spikes->held_bytes, spikes->largest_anonymous_bytes) + unmapped_bytes;
    /* The spike may have been shared memory or files that the others map too. */
    double maybe_shared =
        known_or(sums[METRIC_SHMEM], 0) + known_or(sums[METRIC_FILE] - spikes->own_file_bytes, 0);
    double inferred = spikes->steady_bytes + spikes->surplus_bytes - maybe_shared;
    sums[METRIC_SPIKE] = spikes->surplus_bytes > 0 ? fmax(0, inferred - held) : 0;
    sums[METRIC_MEMORY] = held + sums[METRIC_SPIKE];
    sums[METRIC_SHMEM] += unmapped_bytes;
}
