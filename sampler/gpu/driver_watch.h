/* Notices when a process of the job maps a GPU's driver. A process's mappings are read only after
 * the size of its libraries has changed. */
#pragma once

#include "sampler/processes/tree_state.h"

enum gpu_driver { GPU_DRIVER_NONE, GPU_DRIVER_OTHER, GPU_DRIVER_NVIDIA };

/* Zeroed, it has seen nothing. */
struct driver_watch {
    enum gpu_driver found;
    char *folder;  /* of NVIDIA's driver, if we may load libraries from there */
    bool is_blind; /* some process could not be looked at */
    bool has_waiting;
    double tree_cpu_s, spent_s;
};

void driver_watch_look(struct driver_watch *watch, struct tree *tree);
/* For any process. */
bool driver_is_mapped(struct procfs *fs, pid_t pid);
