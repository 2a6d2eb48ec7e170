#include "writer/gpu_info.h"

const struct series_info gpu_series[GPU_SCOPES][GPU_FIGURES] = {
    [GPU_OF_JOB] =
        {
            {GPU_SOURCE, "utilization", .title = "GPU use", .unit = UNIT_SHARE,
             .help = "The part of the time in which the job ran a kernel on this GPU"},
            {GPU_SOURCE, "memory_bytes", .title = "GPU memory", .unit = UNIT_BYTES,
             .help = "What the job's processes hold on this GPU"},
            {GPU_SOURCE, "power_w", .title = "GPU power", .unit = UNIT_WATTS,
             .help = "What this GPU draws while the job has it to itself"},
            {GPU_SOURCE, "energy_j", .title = "GPU power, from its energy", .unit = UNIT_JOULES,
             .help = "What this GPU used while the job had it to itself", .is_counter = true},
        },
    [GPU_OF_DEVICE] =
        {
            {GPU_SOURCE, "device_utilization", .title = "GPU use", .unit = UNIT_SHARE,
             .help = "The part of the time in which anyone ran a kernel on this GPU",
             .is_node_wide = true},
            {GPU_SOURCE, "device_memory_bytes", .title = "GPU memory", .unit = UNIT_BYTES,
             .help = "What anyone holds on this GPU or MIG instance", .is_node_wide = true},
            {GPU_SOURCE, "device_power_w", .title = "GPU power", .unit = UNIT_WATTS,
             .help = "What the whole GPU draws, for anyone", .is_node_wide = true},
            {GPU_SOURCE, "device_energy_j", .title = "GPU power, from its energy",
             .unit = UNIT_JOULES,
             .help = "What the whole GPU used, for anyone, while the job was on it",
             .is_counter = true, .is_node_wide = true},
        },
};
