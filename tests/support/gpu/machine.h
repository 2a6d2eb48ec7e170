/* What the stand-ins for CUDA and NVML share: the file $FAKE_GPU_STATE, with a slot for each
 * process on each GPU. A slot counts while its byte is locked, so it ends with its process. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The devices from FIRST_INSTANCE on are the MIG instances of GPU 0. */
enum { SLOTS = 128, FIRST_INSTANCE = 100, INSTANCES = 2 };
enum fault { FAULT_NONE, FAULT_LOSE, FAULT_HANG, FAULT_CRASH };

struct machine {
    atomic_int slots_taken, fault;
    atomic_int readings, starts; /* of NVML */
    atomic_int reader;           /* the pid of its last user */
    struct slot {
        int pid, device;
        atomic_int mib, percent;
    } slots[SLOTS];
};

static inline struct machine *machine_open(int *descriptor)
{
    const char *path = getenv("FAKE_GPU_STATE");
    *descriptor = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (*descriptor < 0 || ftruncate(*descriptor, sizeof(struct machine)) != 0)
        abort();
    return mmap(NULL, sizeof(struct machine), PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
}

static inline struct flock slot_lock(int slot)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
}
