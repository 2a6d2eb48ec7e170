#include "analyze/capacity/gpu_packing.h"

#include <math.h>

static int larger_first(const void *a, const void *b)
{
    return COMPARE(((const struct gpu_part *)b)->bytes, ((const struct gpu_part *)a)->bytes);
}

/* Each piece goes to the first GPU that has room, and none of that copy's other pieces. */
static bool fits(const gpu_mix *mix, size_t gpus, double bytes_each, double copies)
{
    AUTO_FREE double *used_bytes = allocate(gpus, sizeof *used_bytes);
    array_each (part, mix) {
        double runs = copies * part->count, left = runs * part->gpus;
        for (size_t gpu = 0; gpu < gpus; gpu++) {
            double placed =
                fmin(fmin(left, runs), floor((bytes_each - used_bytes[gpu]) / part->bytes));
            used_bytes[gpu] += placed * part->bytes;
            left -= placed;
        }
        if (left > 0)
            return false;
    }
    return true;
}

double gpu_packing_copies(gpu_mix *mix, size_t gpus, double bytes_each, double most)
{
    array_sort(mix, larger_first);
    size_t too_many =
        bisect(copies, 1, (size_t)most + 1, fits(mix, gpus, bytes_each, (double)copies));
    return (double)too_many - 1;
}
