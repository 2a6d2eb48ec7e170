/* How many copies of a run, or of a mix of runs, fit on a node. */
#pragma once

#include "analyze/capacity/gpu_packing.h"
#include "analyze/model/demand.h"

struct plan {
    ARRAY(struct demand_part) mix;
    gpu_mix gpu_mix;
    double memory_bytes, usable_bytes, cores, usable_share;
    double gpus, gpu_bytes; /* on the node, and of each; unknown until given or seen */
    struct buffer names;
    bool misses_work;
};

/* `plan` must be deinitialised, even after a failure. */
MUST_CHECK struct error *plan_init(const struct request *request, struct plan *plan,
                                   struct answer *answer);
void plan_deinit(struct plan *plan);
#define AUTO_PLAN __attribute__((cleanup(plan_deinit)))
/* `remark` follows the run's name. */
MUST_CHECK struct error *plan_add(const struct run *run, long count, const char *remark,
                                  struct plan *plan, struct answer *answer);
void plan_answer(const struct request *request, struct plan *plan, struct answer *answer);
