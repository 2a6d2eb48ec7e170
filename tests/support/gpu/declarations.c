/* Holds runprof's declarations against NVIDIA's header: it compiles only if they agree. */
#include <nvml.h>
#include <stddef.h>

#include "sampler/gpu/messages.h"
#include "sampler/gpu/reader/nvml.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_MEMBER(ours, member, theirs, their_member)                  \
    SAME(offsetof(struct ours, member), offsetof(theirs, their_member)); \
    SAME(sizeof((struct ours *)0)->member, sizeof((theirs *)0)->their_member)
#define TAKES(function, ...)                                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(function), nvmlReturn_t(__VA_ARGS__)), \
                   #function)

SAME(sizeof(int), sizeof(nvmlReturn_t));
SAME(sizeof(nvml_handle), sizeof(nvmlDevice_t));
SAME(NVML_OK, NVML_SUCCESS);
SAME(NVML_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(NVML_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NVML_LOST, NVML_ERROR_GPU_IS_LOST);
SAME(NVML_MIG_ON, NVML_DEVICE_MIG_ENABLE);
SAME(NVML_MEMORY_V2, nvmlMemory_v2);
SAME(GPU_TEXT_BYTES, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(GPU_TEXT_BYTES, NVML_DEVICE_NAME_V2_BUFFER_SIZE);

SAME(sizeof(struct nvml_memory_v1), sizeof(nvmlMemory_t));
SAME_MEMBER(nvml_memory_v1, total, nvmlMemory_t, total);
SAME_MEMBER(nvml_memory_v1, used, nvmlMemory_t, used);
SAME_MEMBER(nvml_memory_v2, version, nvmlMemory_v2_t, version);
SAME_MEMBER(nvml_memory_v2, total, nvmlMemory_v2_t, total);
SAME_MEMBER(nvml_memory_v2, used, nvmlMemory_v2_t, used);
SAME(sizeof(struct nvml_utilization), sizeof(nvmlUtilization_t));
SAME_MEMBER(nvml_utilization, gpu, nvmlUtilization_t, gpu);
SAME(NVML_PROCESS_V1_BYTES, sizeof(nvmlProcessInfo_v1_t));
SAME(NVML_PROCESS_V2_BYTES, sizeof(nvmlProcessInfo_v2_t));
SAME(NVML_PROCESS_V2_BYTES, sizeof(nvmlProcessInfo_t));
SAME_MEMBER(nvml_process, pid, nvmlProcessInfo_v1_t, pid);
SAME_MEMBER(nvml_process, bytes, nvmlProcessInfo_v1_t, usedGpuMemory);
SAME_MEMBER(nvml_process, pid, nvmlProcessInfo_t, pid);
SAME_MEMBER(nvml_process, bytes, nvmlProcessInfo_t, usedGpuMemory);
SAME(sizeof(struct nvml_process_use), sizeof(nvmlProcessUtilizationSample_t));
SAME_MEMBER(nvml_process_use, pid, nvmlProcessUtilizationSample_t, pid);
SAME_MEMBER(nvml_process_use, time_us, nvmlProcessUtilizationSample_t, timeStamp);
SAME_MEMBER(nvml_process_use, percent, nvmlProcessUtilizationSample_t, smUtil);

TAKES(nvmlInit_v2, void);
TAKES(nvmlDeviceGetCount_v2, unsigned *);
TAKES(nvmlDeviceGetHandleByIndex_v2, unsigned, nvmlDevice_t *);
TAKES(nvmlDeviceGetUUID, nvmlDevice_t, char *, unsigned);
TAKES(nvmlDeviceGetName, nvmlDevice_t, char *, unsigned);
TAKES(nvmlDeviceGetMemoryInfo, nvmlDevice_t, nvmlMemory_t *);
TAKES(nvmlDeviceGetMemoryInfo_v2, nvmlDevice_t, nvmlMemory_v2_t *);
TAKES(nvmlDeviceGetUtilizationRates, nvmlDevice_t, nvmlUtilization_t *);
TAKES(nvmlDeviceGetPowerUsage, nvmlDevice_t, unsigned *);
TAKES(nvmlDeviceGetTotalEnergyConsumption, nvmlDevice_t, unsigned long long *);
TAKES(nvmlDeviceGetComputeRunningProcesses_v3, nvmlDevice_t, unsigned *, nvmlProcessInfo_t *);
TAKES(nvmlDeviceGetMPSComputeRunningProcesses_v3, nvmlDevice_t, unsigned *, nvmlProcessInfo_t *);
TAKES(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDevice_t, unsigned *, nvmlProcessInfo_t *);
TAKES(nvmlDeviceGetProcessUtilization, nvmlDevice_t, nvmlProcessUtilizationSample_t *, unsigned *,
      unsigned long long);
TAKES(nvmlDeviceGetMigMode, nvmlDevice_t, unsigned *, unsigned *);
TAKES(nvmlDeviceGetMaxMigDeviceCount, nvmlDevice_t, unsigned *);
TAKES(nvmlDeviceGetMigDeviceHandleByIndex, nvmlDevice_t, unsigned, nvmlDevice_t *);
