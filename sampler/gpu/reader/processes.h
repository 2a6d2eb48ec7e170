/* The processes on one device, as NVML lists them. */
#pragma once

#include "sampler/gpu/messages.h"
#include "sampler/gpu/reader/nvml.h"

/* Returns NVML's result for the list of those that compute. */
int processes_list(const struct nvml *nvml, nvml_handle handle, struct gpu_device *device);
/* Sets the use of each, if the driver can tell. The device's own must be set. */
void processes_divide_use(const struct nvml *nvml, nvml_handle handle, struct gpu_device *device);
