/* How many copies fit in the memory of a node's GPUs. What a copy holds on one GPU cannot be split.
 */
#pragma once

#include "proc/base/array.h"

enum { MOST_GPUS = 1024 };

struct gpu_part {
    double count;       /* in one mix */
    double gpus, bytes; /* each copy holds that much on that many */
};
typedef ARRAY(struct gpu_part) gpu_mix;

/* Of whole mixes, and at most `most`. Sorts the mix. */
double gpu_packing_copies(gpu_mix *mix, size_t gpus, double bytes_each, double most);
