/* The network as it was just before the launch. It is all that is read that early: the totals then
 * miss nothing, and a job that ends before the first sample has paid for one small file. */
#pragma once

#include "proc/procfs.h"
#include "proc/traffic/meter.h"

struct network_start {
    struct buffer interfaces; /* net/dev, not yet parsed */
    bool is_attached;
    bool is_unused;                /* runprof's namespace, which so may be the job's own */
    uint64_t counts[METER_COUNTS]; /* of that namespace, if it is unused */
};

void network_start_read(struct procfs *fs, bool is_attached, struct network_start *out);
