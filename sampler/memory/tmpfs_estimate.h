/* How much the job has in files in a tmpfs, which take memory but are in no process's figures.
 *
 * The kernel gives only the machine's total. So a rise in that is taken for the job's as far as the
 * job wrote as much at the same time, to no disk; and any fall is. Zeroed, it is ready for use. */
#pragma once

#include <stdbool.h>

struct tmpfs_estimate {
    double bytes;
    bool has_begun;
    double node_bytes, written_bytes; /* at the last reading */
    /* The two are not read at one instant, so each may find its match at the next reading. */
    double spare_rise_bytes, spare_written_bytes;
};

/* Takes the machine's shared memory, and all that the job has written but not to storage. */
void tmpfs_estimate_update(struct tmpfs_estimate *estimate, double node_bytes,
                           double written_bytes);
