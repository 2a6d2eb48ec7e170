/* Stands in for libnvidia-ml.so.1, with NVIDIA's own declarations. There are $FAKE_GPUS GPUs of
 * 16 GiB, and GPU N always draws 100 (N + 1) W. $FAKE_GPU_QUIRKS has any of these words:
 *
 *   mig          GPU 0 is split into two instances of 4 GiB
 *   host-pids    pids are those of another namespace
 *   own-pids     only the processes of the caller's pid namespace are listed
 *   undivided    there is no use by process
 *   wide         a process's entry has 32 bytes, as in drivers 535.43 to 535.86
 *   mps          processes are clients of a server
 *   managed      a process is listed with only the memory of its context
 *   no-driver    the kernel's module is missing
 *   hang-at-start
 *   noisy        it prints, and leaves an orphan that uses CPU time
 *
 * With OLD_DRIVER it has only the first version of each function, and neither MIG nor energy. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

#include "machine.h"

#define MIB (1ULL << 20)
enum { RESERVED_MIB = 500, CONTEXT_MIB = 300, HOST_PIDS = 5000000 };

static struct machine *machine;
static int descriptor;
static char handles[FIRST_INSTANCE + INSTANCES];

static bool has(const char *quirk)
{
    const char *quirks = getenv("FAKE_GPU_QUIRKS");
    return quirks && strstr(quirks, quirk);
}

static int number_of(nvmlDevice_t device)
{
    return (int)((char *)device - handles);
}

static bool is_instance(nvmlDevice_t device)
{
    return number_of(device) >= FIRST_INSTANCE;
}

static bool is_split(nvmlDevice_t device)
{
    return number_of(device) == 0 && has("mig");
}

static unsigned count_gpus(void)
{
    const char *count = getenv("FAKE_GPUS");
    return count ? (unsigned)strtol(count, NULL, 10) : 1;
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void hang(void)
{
    while (machine->fault == FAULT_HANG)
        usleep(20000);
}

/* Only GPU 0 is ever lost. */
static nvmlReturn_t check(nvmlDevice_t device, bool is_supported)
{
    hang();
    if (machine->fault == FAULT_CRASH)
        __builtin_trap();
    if (machine->fault == FAULT_LOSE && number_of(device) == 0)
        return NVML_ERROR_GPU_IS_LOST;
    return is_supported ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

struct load {
    unsigned count, mib, percent;
    struct {
        unsigned pid, mib, percent;
    } listed[SLOTS];
};

static void read_load(nvmlDevice_t device, struct load *load)
{
    load->count = load->mib = load->percent = 0;
    for (int i = 0; i < machine->slots_taken; i++) {
        const struct slot *slot = &machine->slots[i];
        struct flock lock = slot_lock(i);
        if (slot->device != number_of(device) || fcntl(descriptor, F_GETLK, &lock) != 0 ||
            lock.l_type == F_UNLCK)
            continue;
        load->mib += (unsigned)slot->mib;
        load->percent += (unsigned)slot->percent;
        if (lock.l_pid <= 0 && has("own-pids"))
            continue;
        load->listed[load->count].pid = (unsigned)lock.l_pid + (has("host-pids") ? HOST_PIDS : 0);
        load->listed[load->count].mib = has("managed") ? CONTEXT_MIB : (unsigned)slot->mib;
        load->listed[load->count++].percent = (unsigned)slot->percent;
    }
}

static void make_noise(void)
{
    puts("NVML: noise");
    fflush(stdout);
    fputs("NVML: noise\n", stderr);
    pid_t child = fork();
    if (child == 0 && fork() == 0)
        while (seconds(CLOCK_PROCESS_CPUTIME_ID) < 0.2) {
        }
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

nvmlReturn_t nvmlInit(void)
{
    machine = machine_open(&descriptor);
    machine->reader = getpid();
    if (has("hang-at-start"))
        machine->fault = FAULT_HANG;
    machine->starts++;
    hang();
    if (has("noisy"))
        make_noise();
    return has("no-driver") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetCount(unsigned *count)
{
    *count = count_gpus();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device)
{
    *device = (nvmlDevice_t)&handles[index];
    return index < count_gpus() ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    snprintf(uuid, length, "%s-%08d-feed-feed-feed-0123456789ab",
             is_instance(device) ? "MIG" : "GPU", number_of(device));
    return check(device, true);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    const char *model = getenv("FAKE_GPU_NAME");
    snprintf(name, length, "%s%s", model ? model : "Stand-in 16GB",
             is_instance(device) ? " MIG 1g.4gb" : "");
    return check(device, true);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    struct load load;
    read_load(device, &load);
    memory->total = (is_instance(device) ? 4096 : 16384) * MIB;
    memory->used = (load.mib + RESERVED_MIB) * MIB;
    memory->free = memory->total - memory->used;
    return is_split(device) ? NVML_ERROR_NO_PERMISSION : check(device, true);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    struct load load;
    read_load(device, &load);
    *utilization = (nvmlUtilization_t){.gpu = load.percent < 100 ? load.percent : 100, .memory = 7};
    return check(device, !is_instance(device) && !is_split(device));
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts)
{
    *milliwatts = 100000 * ((unsigned)number_of(device) + 1);
    return check(device, !is_instance(device));
}

static nvmlReturn_t list(nvmlDevice_t device, unsigned *count, void *entries, size_t size,
                         const struct load *load)
{
    nvmlReturn_t result = is_split(device) ? NVML_ERROR_NO_PERMISSION : check(device, true);
    unsigned room = *count;
    *count = load->count;
    if (result != NVML_SUCCESS || load->count > room)
        return result != NVML_SUCCESS ? result : NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < load->count; i++) {
        struct {
            nvmlProcessInfo_v2_t info;
            unsigned long long protected_bytes;
        } entry = {{load->listed[i].pid, load->listed[i].mib * MIB, ~0U, ~0U}};
        memcpy((char *)entries + i * size, &entry, size);
    }
    return NVML_SUCCESS;
}

/* Each reading lists the last device's processes once. */
static nvmlReturn_t list_computing(nvmlDevice_t device, unsigned *count, void *entries, size_t size)
{
    struct load load;
    read_load(device, &load);
    if (has("mps") && load.count)
        load = (struct load){1, .listed = {{1, 30}}};
    nvmlReturn_t result = list(device, count, entries, size, &load);
    int last = count_gpus() == 1 && has("mig") ? FIRST_INSTANCE + 1 : (int)count_gpus() - 1;
    machine->readings += number_of(device) == last;
    return result;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count,
                                                  nvmlProcessInfo_v1_t *entries)
{
    return list_computing(device, count, entries, sizeof *entries);
}

#ifndef OLD_DRIVER
nvmlReturn_t nvmlInit_v2(void)
{
    return nvmlInit();
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    return nvmlDeviceGetCount(count);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    return nvmlDeviceGetHandleByIndex(index, device);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    nvmlMemory_t first;
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    nvmlReturn_t result = nvmlDeviceGetMemoryInfo(device, &first);
    *memory = (nvmlMemory_v2_t){nvmlMemory_v2, first.total, RESERVED_MIB * MIB, first.free,
                                first.used - RESERVED_MIB * MIB};
    return result;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                     nvmlProcessInfo_t *entries)
{
    return list_computing(device, count, entries, has("wide") ? 32 : sizeof *entries);
}

/* A display server sits idle on every whole GPU, as on many nodes. */
nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                      nvmlProcessInfo_t *entries)
{
    struct load load = {!is_instance(device) && !has("own-pids"), .listed = {{HOST_PIDS, 4}}};
    return list(device, count, entries, sizeof *entries, &load);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                        nvmlProcessInfo_t *entries)
{
    struct load load = {0};
    if (has("mps"))
        read_load(device, &load);
    return list(device, count, entries, sizeof *entries, &load);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t *samples,
                                             unsigned *count, unsigned long long since_us)
{
    struct load load;
    read_load(device, &load);
    nvmlReturn_t result =
        check(device, !is_instance(device) && !is_split(device) && !has("undivided"));
    if (result != NVML_SUCCESS || *count < load.count)
        return result != NVML_SUCCESS ? result : NVML_ERROR_INSUFFICIENT_SIZE;
    unsigned long long now_us = (unsigned long long)(seconds(CLOCK_REALTIME) * 1e6);
    *count = 0;
    for (unsigned i = 0; i < load.count && now_us > since_us; i++)
        if (load.listed[i].percent)
            samples[(*count)++] = (nvmlProcessUtilizationSample_t){
                has("mps") ? 1 : load.listed[i].pid, now_us, load.listed[i].percent, 7};
    return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device,
                                                 unsigned long long *millijoules)
{
    unsigned milliwatts;
    nvmlReturn_t result = nvmlDeviceGetPowerUsage(device, &milliwatts);
    *millijoules = (unsigned long long)(milliwatts * seconds(CLOCK_MONOTONIC));
    return result;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
    *current = *pending = is_split(device) ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return check(device, number_of(device) == 0);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    *count = is_split(device) ? 7 : 0;
    return NVML_SUCCESS;
}

/* They are in places 0 and 2. */
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t *instance)
{
    if (!is_split(device) || (index != 0 && index != 2))
        return NVML_ERROR_NOT_FOUND;
    *instance = (nvmlDevice_t)&handles[FIRST_INSTANCE + index / 2];
    return NVML_SUCCESS;
}
#endif
