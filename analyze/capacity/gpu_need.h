/* The GPUs that the runs on one node used, of those that they were allotted. */
#pragma once

#include "proc/base/map.h"
#include "writer/json.h"

struct gpu_need {
    double used;        /* unknown if any run's use is */
    double allotted;    /* or unknown */
    double bytes;       /* the most that it held on any one; unknown if that is so for any */
    double total_bytes; /* of the smallest */
    bool is_mig;
};

/* Ranks may share a GPU, which counts once. Zeroed, it is empty. */
struct gpu_tally {
    struct names uuids, allotted_ids;
    number_array bytes; /* by UUID */
    double allotted, total_bytes;
    bool is_unknown, is_mig;
};

void gpu_tally_add(struct gpu_tally *tally, const json_t *summary);
/* Frees the tally. */
struct gpu_need gpu_tally_finish(struct gpu_tally *tally);
/* Makes `need` enough for `other` too, which runs at another time or on another node. */
void gpu_need_cover(struct gpu_need *need, struct gpu_need other);
