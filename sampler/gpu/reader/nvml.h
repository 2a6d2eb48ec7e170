/* The part of NVIDIA's management library that is used, declared here so that building needs none
 * of it. tests/support/gpu/declarations.c holds these against NVIDIA's header. */
#pragma once

#include "proc/base/error.h"

enum nvml_result {
    NVML_OK = 0,
    NVML_NOT_FOUND = 6,
    NVML_NO_DRIVER = 9,
    NVML_LOST = 15,
};
enum { NVML_MIG_ON = 1 };

struct nvml_device;
typedef struct nvml_device *nvml_handle;

struct nvml_memory_v1 {
    unsigned long long total, free, used;
};
struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};
#define NVML_MEMORY_V2 ((unsigned)sizeof(struct nvml_memory_v2) | 2U << 24)

struct nvml_utilization {
    unsigned gpu, memory;
};

/* Every version of a process's entry begins so. */
struct nvml_process {
    unsigned pid;
    unsigned long long bytes;
};
enum { NVML_PROCESS_V1_BYTES = 16, NVML_PROCESS_V2_BYTES = 24 };

struct nvml_process_use {
    unsigned pid;
    unsigned long long time_us;
    unsigned percent, memory, encoder, decoder;
};

struct nvml_lister {
    int (*list)(nvml_handle device, unsigned *count, void *entries);
    unsigned entry_bytes;
};

/* Any of them may be NULL, but for `start`, `count`, `device`, `uuid` and `computing`. */
struct nvml {
    int (*start)(void);
    const char *(*explain)(int result);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, nvml_handle *device);
    int (*uuid)(nvml_handle device, char *text, unsigned size);
    int (*name)(nvml_handle device, char *text, unsigned size);
    int (*memory_v1)(nvml_handle device, struct nvml_memory_v1 *memory);
    struct nvml_lister computing;

    int (*memory_v2)(nvml_handle device, struct nvml_memory_v2 *memory);
    int (*utilization)(nvml_handle device, struct nvml_utilization *utilization);
    int (*power)(nvml_handle device, unsigned *milliwatts);
    int (*energy)(nvml_handle device, unsigned long long *millijoules);
    struct nvml_lister computing_by_mps, drawing;
    int (*process_use)(nvml_handle device, struct nvml_process_use *samples, unsigned *count,
                       unsigned long long since_us);
    int (*mig_mode)(nvml_handle device, unsigned *current, unsigned *pending);
    int (*instance_places)(nvml_handle device, unsigned *count);
    int (*instance)(nvml_handle device, unsigned place, nvml_handle *instance);
};

/* Looks in `folder`, which may be NULL, if the loader does not find the library. */
MUST_CHECK struct error *nvml_load(const char *folder, struct nvml *out);
