/* What one run recorded of each of its GPUs, in equal steps of time. */
#pragma once

#include "analyze/model/run.h"
#include "writer/gpu_info.h"

/* One series, by step and within the run's window. */
struct gpu_track {
    number_array amount; /* a level's integral over time, or a counter's gain */
    number_array known_s, unknown_s, highest;
    double last_s, last;
};

struct gpu_process {
    long process; /* its row, or NO_ROW if it is outside the run */
    double pid, peak_bytes;
    double last_s, last_bytes;
};

struct gpu_use {
    const json_t *entry; /* in the summary's "gpus" */
    const char *uuid;    /* for telling GPUs apart only: it is not made anonymous */
    bool is_narrowed;    /* to a window, for which `entry` does not speak */
    struct gpu_track tracks[GPU_SCOPES][GPU_FIGURES];
    ARRAY(struct gpu_process) processes;
};

/* Steps on a clock that several runs can share. */
struct gpu_grid {
    struct stretch extent;
    size_t steps;
    double launch_s; /* the run's, on that clock */
};

struct gpu_uses {
    ARRAY(struct gpu_use) all;
    struct gpu_grid grid;
    struct names uuids;
};

/* `out` must be deinitialised, even after a failure. It points into the run's summary. */
MUST_CHECK struct error *gpu_uses_read(const struct run *run, struct gpu_grid grid,
                                       struct gpu_uses *out);
void gpu_uses_deinit(struct gpu_uses *uses);
#define AUTO_GPU_USES __attribute__((cleanup(gpu_uses_deinit)))

static inline bool run_has_gpus(const struct run *run)
{
    return json_array_size(json_object_get(run->summary, "gpus")) > 0;
}

static inline struct stretch gpu_grid_step(const struct gpu_grid *grid, size_t step)
{
    double step_s = (grid->extent.end_s - grid->extent.start_s) / (double)grid->steps;
    double start_s = grid->extent.start_s + (double)step * step_s;
    return (struct stretch){start_s, start_s + step_s};
}

/* A level's mean in one step; unknown if it has no value there. */
static inline double gpu_track_mean(const struct gpu_track *track, size_t step)
{
    double known_s = track->known_s.items[step];
    return known_s > 0 ? track->amount.items[step] / known_s : NAN;
}

/* By series of the general table: the position of its GPU in the summary's "gpus", or NO_ROW.
 * Allocated. */
MUST_CHECK struct error *gpu_of_each_series(const struct run *run, size_t count, long **out);
/* "GPU 0", by nvidia-smi's number; MIG instances of one GPU are numbered too. */
struct short_text gpu_label(const json_t *gpus, size_t position);
