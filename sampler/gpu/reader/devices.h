/* The GPUs and MIG instances that we may read, and their figures. */
#pragma once

#include "proc/base/array.h"
#include "sampler/gpu/messages.h"
#include "sampler/gpu/reader/nvml.h"

struct device {
    nvml_handle handle, gpu; /* they differ for a MIG instance */
    unsigned index;
    bool was_occupied; /* at the last reading */
    char uuid[GPU_TEXT_BYTES], name[GPU_TEXT_BYTES];
};
typedef ARRAY(struct device) device_array;

/* Returns NVML's result. */
int devices_list(const struct nvml *nvml, device_array *out);
void device_read(const struct nvml *nvml, struct device *device, struct gpu_device *out);
