#include "sampler/gpu/reader/nvml.h"

#include <dlfcn.h>

#include "proc/base/text.h"

#define LIBRARY "libnvidia-ml.so.1"

static void *find_version(void *library, const char *name, int version)
{
    AUTO_FREE char *symbol = version > 1 ? text_format("%s_v%d", name, version) : text_copy(name);
    return dlsym(library, symbol);
}

/* For a function whose versions take the same arguments. */
static void *find(void *library, const char *name, int newest)
{
    void *function = NULL;
    for (int version = newest; version > 0 && !function; version--)
        function = find_version(library, name, version);
    return function;
}

static struct nvml_lister find_lister(void *library, const char *name)
{
    void *function = find(library, name, 3);
    bool is_first = !find_version(library, name, 3) && !find_version(library, name, 2);
    return (struct nvml_lister){function, is_first ? NVML_PROCESS_V1_BYTES : NVML_PROCESS_V2_BYTES};
}

struct error *nvml_load(const char *folder, struct nvml *out)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    AUTO_FREE char *cause = library ? NULL : text_copy(dlerror());
    if (!library && folder) {
        AUTO_FREE char *path = text_format("%s/" LIBRARY, folder);
        library = dlopen(path, RTLD_LAZY);
    }
    if (!library)
        return error_format("%s", cause);
    *out = (struct nvml){
        .start = find(library, "nvmlInit", 2),
        .explain = find(library, "nvmlErrorString", 1),
        .count = find(library, "nvmlDeviceGetCount", 2),
        .device = find(library, "nvmlDeviceGetHandleByIndex", 2),
        .uuid = find(library, "nvmlDeviceGetUUID", 1),
        .name = find(library, "nvmlDeviceGetName", 1),
        .memory_v1 = find(library, "nvmlDeviceGetMemoryInfo", 1),
        .computing = find_lister(library, "nvmlDeviceGetComputeRunningProcesses"),
        .memory_v2 = find(library, "nvmlDeviceGetMemoryInfo_v2", 1),
        .utilization = find(library, "nvmlDeviceGetUtilizationRates", 1),
        .power = find(library, "nvmlDeviceGetPowerUsage", 1),
        .energy = find(library, "nvmlDeviceGetTotalEnergyConsumption", 1),
        .computing_by_mps = find_lister(library, "nvmlDeviceGetMPSComputeRunningProcesses"),
        .drawing = find_lister(library, "nvmlDeviceGetGraphicsRunningProcesses"),
        .process_use = find(library, "nvmlDeviceGetProcessUtilization", 1),
        .mig_mode = find(library, "nvmlDeviceGetMigMode", 1),
        .instance_places = find(library, "nvmlDeviceGetMaxMigDeviceCount", 1),
        .instance = find(library, "nvmlDeviceGetMigDeviceHandleByIndex", 1),
    };
    if (!out->start || !out->count || !out->device || !out->uuid || !out->computing.list)
        return error_format(LIBRARY " lacks functions that every driver has");
    return NULL;
}
