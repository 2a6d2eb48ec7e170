/* The least memory limit that would not kill a run: all that a cgroup charges and cannot reclaim.
 *
 * The tree's samples know spikes, and the job's own cgroup knows tmpfs and the kernel's memory, so
 * the need is the larger of what the two show. File cache and mapped files are no part of it. */
#pragma once

#include "analyze/model/run.h"

struct memory_need {
    double ranks;
    /* The parts that are known by name. */
    double process_bytes, tmpfs_bytes, kernel_bytes, profiler_bytes;
    double cgroup_bytes; /* the whole, by the job's own cgroups; 0 without one */
    double doubt_bytes;  /* what the processes may have held beyond their part, unmeasured */
    double mapped_bytes; /* of files, which are not counted */
};

double memory_need_bytes(const struct memory_need *need);
/* With the doubt. */
double memory_need_ceiling(const struct memory_need *need);
/* What the cgroup held beyond the parts. */
double memory_need_others(const struct memory_need *need);

/* Makes `need` enough for `other` too, which runs at another time or on another node. */
void memory_need_cover(struct memory_need *need, const struct memory_need *other);

/* The runs on one node, as if they all peaked at once. Zeroed, it is empty. */
struct memory_tally {
    struct memory_need sum;
    ARRAY(struct cgroup_need) cgroups; /* ranks may share one, which counts once */
};

MUST_CHECK struct error *memory_tally_add(struct memory_tally *tally, const struct run *run);
/* Frees the tally. */
struct memory_need memory_tally_finish(struct memory_tally *tally);
