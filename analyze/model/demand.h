/* What one more copy of a run would ask of a node.
 *
 * Copies share their programs and mapped files, so each further one costs only its heap, stacks,
 * shared memory, page tables and huge pages, and what it had in swap. */
#pragma once

#include "analyze/model/run.h"

enum { DEMAND_LEVELS = 512 };

struct load {
    double shared_bytes, copy_bytes, cores;
};

struct demand {
    struct load idle, mean, peak; /* `idle` is unknown unless it surely was */
    double shares[DEMAND_LEVELS]; /* of the time, at up to each step towards peak.copy_bytes */
};

MUST_CHECK struct error *demand_read(const struct run *run, struct demand *out);

struct demand_part {
    struct demand demand;
    double count;
};

/* The memory, beyond what is shared, that `copies` of the mix exceed for at most `risk` of the time
 * if they are independent. It is Chernoff's bound, so it holds however rare and tall the peaks are.
 */
double demand_at_risk(const struct demand_part *mix, size_t parts, double copies, double risk);
