/* Makes rows of the readings of GPUs. A device has none until the job is on it, or may be. */
#pragma once

#include "sampler/gpu/owners.h"

/* But for `recorder`, it starts zeroed. */
struct gpu_rows {
    struct recorder *recorder;
    struct names uuids;
    ARRAY(struct gpu_record) records; /* in the same order */
};

/* A driver that takes longer to answer has hung. */
#define GPU_PATIENCE_S 5.0

/* The reading also stands for the time from `since_s`, if that is a little earlier. A longer time
 * is unknown. */
void gpu_rows_add(struct gpu_rows *rows, const struct gpu_device *device,
                  const struct gpu_occupancy *occupancy, double since_s, double time_s);
/* By the last reading of each device. */
struct gpu_bounds gpu_rows_bounds(const struct gpu_rows *rows);
/* Every figure is unknown from that time until the next reading. */
void gpu_rows_interrupt(struct gpu_rows *rows, double time_s);
/* Carries the energy on to that time at the last power, and frees the rest. */
void gpu_rows_finish(struct gpu_rows *rows, double time_s);
