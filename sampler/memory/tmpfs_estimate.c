#include "sampler/memory/tmpfs_estimate.h"

#include <math.h>

void tmpfs_estimate_update(struct tmpfs_estimate *estimate, double node_bytes, double written_bytes)
{
    double change = estimate->has_begun ? node_bytes - estimate->node_bytes : 0;
    double rise = fmax(0, change), written = fmax(0, written_bytes - estimate->written_bytes);
    double rises = rise + estimate->spare_rise_bytes,
           writes = written + estimate->spare_written_bytes;
    double matched = fmin(rises, writes);
    *estimate =
        (struct tmpfs_estimate){.bytes = fmax(0, estimate->bytes + matched + fmin(0, change)),
                                .has_begun = true,
                                .node_bytes = node_bytes,
                                .written_bytes = estimate->written_bytes + written,
                                .spare_rise_bytes = fmin(rise, rises - matched),
                                .spare_written_bytes = fmin(written, writes - matched)};
}
