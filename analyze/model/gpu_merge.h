/* One GPU's figures, from what each run that used it recorded. */
#pragma once

#include "analyze/model/gpu_use.h"

struct gpu_merge {
    json_t *first;             /* the entry in the summary of the first run */
    json_t *ranks, *processes; /* the caller fills the second */
    char *reason;              /* the first that a run gave, or NULL */
    size_t runs;
    /* By step. The runs' own parts add up, while each sees all of the device. */
    number_array own_busy_s, own_energy_j, held_bytes;
    number_array device_busy_s, device_energy_j, device_known_s;
    number_array silent_s; /* in which some run had no reading */
    double peak_power_w[GPU_SCOPES], device_bytes;
    bool lacks[GPU_FIGURES];        /* some run does not know its own part */
    bool lacks_any[GPU_FIGURES];    /* some run knows neither that nor the device's */
    bool knows_device[GPU_FIGURES]; /* some run does */
    bool is_shared, hides_sharers;  /* by some run's word; and that did not say with whom */
    struct map own_pids;
    number_array other_pids;
};

void gpu_merge_init(struct gpu_merge *merge, const struct gpu_use *first, size_t steps);
/* `rank` may be unknown. */
void gpu_merge_add(struct gpu_merge *merge, const struct gpu_use *use, double rank);
/* The seconds of each step in which the job, or anyone, kept it busy. */
const number_array *gpu_merge_busy_s(const struct gpu_merge *merge, enum gpu_scope scope);
/* Fills its row. `length_s` is that of the job, or of the window if it is `narrowed`. */
void gpu_merge_describe(const struct gpu_merge *merge, double length_s, bool narrowed, json_t *row);
void gpu_merge_deinit(struct gpu_merge *merge);
