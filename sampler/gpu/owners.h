/* Tells the job's processes on a GPU from strangers', or that the driver's pids mean nothing here.
 */
#pragma once

#include "sampler/gpu/link.h"
#include "sampler/processes/tree_state.h"

struct gpu_owners {
    struct tree *tree;
    bool in_container;  /* our pid namespace is not the machine's */
    bool trusts_pids;   /* some drivers give a container its own pids, and others the host's */
    struct map members; /* pid to row + 2, for the job as it was when a reading was asked for */
};

struct gpu_holding {
    pid_t pid;
    long process; /* its row */
    double bytes;
};
typedef ARRAY(struct gpu_holding) gpu_holding_array;

enum { MOST_GPU_STRANGERS = 256 };

/* Who is on one device. */
struct gpu_occupancy {
    bool is_unknown; /* whose the processes are; any that there are count as strangers */
    bool has_strangers;
    bool has_unlisted;          /* it holds more than its processes account for */
    double unlisted_bytes;      /* used, less what the listed processes and the driver may hold */
    double bytes, utilization;  /* the sums over the job's processes */
    gpu_holding_array holdings; /* the caller frees it */
    pid_t strangers[MOST_GPU_STRANGERS];
    size_t stranger_count; /* of all, which may be more than are listed */
};

void gpu_owners_init(struct gpu_owners *owners, struct tree *tree);
/* Call it as a reading is asked for: a process may end before the answer is read. */
void gpu_owners_note_job(struct gpu_owners *owners);
/* Call it before `gpu_owners_of` for any of the reading's devices. */
void gpu_owners_test_pids(struct gpu_owners *owners, const struct gpu_reading *reading);
struct gpu_occupancy gpu_owners_of(const struct gpu_owners *owners,
                                   const struct gpu_device *device);
void gpu_owners_deinit(struct gpu_owners *owners);
