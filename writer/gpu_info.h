/* What is recorded of a GPU: its series, whose instance is its UUID, and its row. */
#pragma once

#include "writer/series_info.h"

#define GPU_SOURCE "gpu"
/* A figure is given if it is unknown for no more than this part of the job's time on the GPU. */
#define GPU_TOLERATED_GAP 0.05

enum gpu_figure { GPU_UTILIZATION, GPU_MEMORY, GPU_POWER, GPU_ENERGY, GPU_FIGURES };
/* The whole device's series exist only where they may differ from the job's. */
enum gpu_scope { GPU_OF_JOB, GPU_OF_DEVICE, GPU_SCOPES };

/* Without their instance. */
extern const struct series_info gpu_series[GPU_SCOPES][GPU_FIGURES];

/* Stored values: never renumber them. */
enum gpu_users {
    GPU_JOB_ALONE,
    GPU_SHARED,       /* at some time, with a process outside the job */
    GPU_USERS_HIDDEN, /* the driver's pids are not those of our namespace */
    GPU_NOT_JOBS,     /* they seemed hidden, but turned out to be strangers */
    GPU_USERS_KINDS,
};
enum gpu_state {
    GPU_STATE_UNUSED, /* no process of the job had mapped a GPU's driver */
    GPU_STATE_STARTING,
    GPU_STATE_MEASURED,
    GPU_STATE_FAILED,
    GPU_STATE_OFF,
    GPU_STATE_OTHER_MAKE,
    GPU_STATES,
};
