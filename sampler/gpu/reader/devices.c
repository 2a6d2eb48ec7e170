#include "sampler/gpu/reader/devices.h"

#include <math.h>
#include <stdio.h>

#include "proc/base/units.h"
#include "sampler/gpu/reader/processes.h"

/* Each call costs the driver time, so an empty GPU is asked no more than it takes to tell. */
#define EMPTY_BYTES (100 * MIB)
enum { GPU_LIMIT = 256, INSTANCE_LIMIT = 64 };

static void add(const struct nvml *nvml, nvml_handle handle, nvml_handle gpu, unsigned index,
                device_array *out)
{
    struct device device = {handle, gpu, index};
    if (nvml->uuid(handle, device.uuid, sizeof device.uuid) != NVML_OK)
        return;
    if (!nvml->name || (nvml->name(handle, device.name, sizeof device.name) != NVML_OK &&
                        nvml->name(gpu, device.name, sizeof device.name) != NVML_OK))
        snprintf(device.name, sizeof device.name, "NVIDIA GPU");
    *array_push(out) = device;
}

/* False if the GPU is not split. */
static bool add_instances(const struct nvml *nvml, nvml_handle gpu, unsigned index,
                          device_array *out)
{
    unsigned mode, pending, places;
    if (!nvml->mig_mode || !nvml->instance_places || !nvml->instance ||
        nvml->mig_mode(gpu, &mode, &pending) != NVML_OK || mode != NVML_MIG_ON ||
        nvml->instance_places(gpu, &places) != NVML_OK)
        return false;
    for (unsigned place = 0; place < places && place < INSTANCE_LIMIT; place++) {
        nvml_handle instance;
        if (nvml->instance(gpu, place, &instance) == NVML_OK)
            add(nvml, instance, gpu, index, out);
    }
    return true;
}

int devices_list(const struct nvml *nvml, device_array *out)
{
    unsigned count = 0;
    int result = nvml->count(&count);
    for (unsigned index = 0; result == NVML_OK && index < count && index < GPU_LIMIT; index++) {
        nvml_handle gpu;
        /* The count includes those that a cgroup keeps from us, and so from the job. */
        if (nvml->device(index, &gpu) == NVML_OK && !add_instances(nvml, gpu, index, out))
            add(nvml, gpu, gpu, index, out);
    }
    return result;
}

static void read_memory(const struct nvml *nvml, nvml_handle handle, struct gpu_device *out)
{
    struct nvml_memory_v2 second = {NVML_MEMORY_V2};
    struct nvml_memory_v1 first;
    if (nvml->memory_v2 && nvml->memory_v2(handle, &second) == NVML_OK) {
        out->total_bytes = (double)second.total;
        out->used_bytes = (double)second.used;
    } else if (nvml->memory_v1 && nvml->memory_v1(handle, &first) == NVML_OK) {
        out->total_bytes = (double)first.total;
        out->used_bytes = (double)first.used;
        out->used_has_reserve = true;
    }
}

static void read_activity(const struct nvml *nvml, const struct device *device,
                          struct gpu_device *out)
{
    struct nvml_utilization use;
    unsigned milliwatts;
    unsigned long long millijoules;
    if (!out->is_mig && nvml->utilization && nvml->utilization(device->gpu, &use) == NVML_OK &&
        use.gpu <= 100)
        out->utilization = use.gpu / 100.0;
    if (nvml->power && nvml->power(device->gpu, &milliwatts) == NVML_OK)
        out->power_w = milliwatts / 1e3;
    if (nvml->energy && nvml->energy(device->gpu, &millijoules) == NVML_OK)
        out->energy_j = (double)millijoules / 1e3;
    if (out->process_count && !out->is_mig)
        processes_divide_use(nvml, device->handle, out);
}

void device_read(const struct nvml *nvml, struct device *device, struct gpu_device *out)
{
    memset(out, 0, offsetof(struct gpu_device, processes));
    memcpy(out->uuid, device->uuid, sizeof out->uuid);
    memcpy(out->name, device->name, sizeof out->name);
    out->index = (int32_t)device->index;
    out->is_mig = device->handle != device->gpu;
    out->total_bytes = out->used_bytes = out->utilization = out->power_w = out->energy_j = NAN;
    out->is_lost = processes_list(nvml, device->handle, out) == NVML_LOST;
    if (out->is_lost)
        return;
    read_memory(nvml, device->handle, out);
    bool was_occupied = device->was_occupied;
    device->was_occupied = out->process_count || !(out->used_bytes < EMPTY_BYTES);
    if (device->was_occupied || was_occupied)
        read_activity(nvml, device, out);
    else if (!out->is_mig)
        out->utilization = 0;
}
