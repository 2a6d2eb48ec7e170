#include "sampler/gpu/reader/processes.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "proc/base/clock.h"

/* The driver takes a sample at least this often. */
#define SAMPLE_PERIOD_S 1.0
enum { UNWRITTEN = 0xa5, WIDEST_ENTRY = 64, SAMPLE_LIMIT = 4096 };

static unsigned char entries[GPU_PROCESS_LIMIT * WIDEST_ENTRY] __attribute__((aligned(8)));

/* Some drivers changed the size of an entry and kept the function's name, so it is taken from how
 * much was written. */
static size_t entry_size(size_t count, size_t declared)
{
    size_t end =
        (count + 1) * WIDEST_ENTRY < sizeof entries ? (count + 1) * WIDEST_ENTRY : sizeof entries;
    while (end && entries[end - 1] == UNWRITTEN)
        end--;
    size_t size = (end + 8 * count - 1) / (8 * count) * 8;
    return size >= sizeof(struct nvml_process) && size < WIDEST_ENTRY ? size : declared;
}

static struct gpu_process *find(struct gpu_device *device, unsigned pid)
{
    for (size_t i = 0; i < device->process_count; i++)
        if (device->processes[i].pid == (int32_t)pid)
            return &device->processes[i];
    return NULL;
}

static int add_listed(struct nvml_lister lister, nvml_handle handle, enum gpu_context context,
                      struct gpu_device *device)
{
    unsigned count = GPU_PROCESS_LIMIT;
    if (!lister.list)
        return NVML_NOT_FOUND;
    memset(entries, UNWRITTEN, sizeof entries);
    int result = lister.list(handle, &count, entries);
    if (result != NVML_OK || !count || count > GPU_PROCESS_LIMIT)
        return result;
    size_t size = entry_size(count, lister.entry_bytes);
    for (size_t i = 0; i < count && device->process_count < GPU_PROCESS_LIMIT; i++) {
        struct nvml_process entry;
        memcpy(&entry, entries + i * size, sizeof entry);
        /* One that both computes and draws has all its memory in each list. */
        if (entry.pid && find(device, entry.pid))
            continue;
        /* No context is without memory: some drivers give 0 in a container. */
        bool has_size = entry.bytes && entry.bytes != ULLONG_MAX;
        device->processes[device->process_count++] = (struct gpu_process){
            (int32_t)entry.pid, context, has_size ? (double)entry.bytes : NAN, NAN};
    }
    return result;
}

int processes_list(const struct nvml *nvml, nvml_handle handle, struct gpu_device *device)
{
    device->process_count = 0;
    add_listed(nvml->computing_by_mps, handle, GPU_COMPUTES_BY_MPS, device);
    int result = add_listed(nvml->computing, handle, GPU_COMPUTES, device);
    add_listed(nvml->drawing, handle, GPU_DRAWS, device);
    device->lists_processes = result == NVML_OK;
    return result;
}

/* Returns how many there are, and none after any failure: NVML_NOT_FOUND means only that the driver
 * has no sample, which does not show that nobody worked. */
static size_t read_samples(const struct nvml *nvml, nvml_handle handle,
                           struct nvml_process_use samples[SAMPLE_LIMIT])
{
    unsigned long long since_us =
        (unsigned long long)((clock_seconds(CLOCK_REALTIME) - SAMPLE_PERIOD_S) * 1e6);
    unsigned count = SAMPLE_LIMIT;
    if (!nvml->process_use || nvml->process_use(handle, samples, &count, since_us) != NVML_OK ||
        count > SAMPLE_LIMIT)
        return 0;
    /* An entry that is blank, or left from an earlier call, names nobody. */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (samples[i].pid && samples[i].time_us > since_us)
            samples[kept++] = samples[i];
    return kept;
}

void processes_divide_use(const struct nvml *nvml, nvml_handle handle, struct gpu_device *device)
{
    static struct nvml_process_use samples[SAMPLE_LIMIT];
    unsigned long long latest_us[GPU_PROCESS_LIMIT] = {0};
    size_t count = device->utilization == 0 ? 0 : read_samples(nvml, handle, samples);
    /* In a container, these may be the host's pids though the lists have ours. */
    bool knows_any = device->utilization == 0;
    for (size_t i = 0; i < count; i++) {
        knows_any |= find(device, samples[i].pid) != NULL;
        if (samples[i].percent > 100)
            return;
    }
    if (!knows_any)
        return;
    /* An idle process has no sample, and the work of MPS's clients is given to its server. */
    for (size_t i = 0; i < device->process_count; i++)
        if (device->processes[i].context != GPU_COMPUTES_BY_MPS || !count)
            device->processes[i].utilization = 0;
    for (size_t i = 0; i < count; i++) {
        struct gpu_process *process = find(device, samples[i].pid);
        if (process && samples[i].time_us >= latest_us[process - device->processes]) {
            latest_us[process - device->processes] = samples[i].time_us;
            process->utilization = samples[i].percent / 100.0;
        }
    }
}
