/* What runprof and its GPU reader say to each other, one packet at a time. Each byte from runprof
 * asks for a reading: a message for each device, and then one that ends it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GPU_READER_SOCKET = 3, GPU_TEXT_BYTES = 96, GPU_PROCESS_LIMIT = 512 };

enum gpu_message_kind {
    GPU_MESSAGE_DEVICE,
    GPU_MESSAGE_END,
    GPU_MESSAGE_FAILURE,   /* NVML cannot be used, and the reader ends */
    GPU_MESSAGE_NO_DRIVER, /* the same, because the machine has no driver running */
};

enum gpu_context { GPU_COMPUTES, GPU_COMPUTES_BY_MPS, GPU_DRAWS };

struct gpu_process {
    int32_t pid, context;
    double bytes, utilization;
};

/* A whole GPU, or one MIG instance with its GPU's index, power and energy. */
struct gpu_device {
    char uuid[GPU_TEXT_BYTES], name[GPU_TEXT_BYTES];
    int32_t index;
    bool is_mig, is_lost, lists_processes;
    bool used_has_reserve; /* `used_bytes` includes what the driver keeps for itself */
    double total_bytes, used_bytes, utilization, power_w, energy_j;
    uint32_t process_count;
    struct gpu_process processes[GPU_PROCESS_LIMIT]; /* only those that are used are sent */
};

struct gpu_message {
    int32_t kind;
    double clock_s, cpu_s,
        peak_bytes; /* at the end: the reader's clock_now, and what it has cost */
    union {
        struct gpu_device device;
        char failure[512];
    };
};

static inline size_t gpu_message_size(const struct gpu_message *message)
{
    if (message->kind == GPU_MESSAGE_DEVICE)
        return offsetof(struct gpu_message, device.processes) +
               message->device.process_count * sizeof(struct gpu_process);
    return offsetof(struct gpu_message, failure) +
           (message->kind == GPU_MESSAGE_END ? 0 : sizeof message->failure);
}
