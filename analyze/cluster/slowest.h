/* The rank that holds a parallel job up, and where the others wait for it. */
#pragma once

#include "analyze/model/rank_balance.h"
#include "analyze/request.h"
#include "analyze/store/entry.h"

/* Zeroed, it stands for no job, and adds nothing to an answer. */
struct slowest_rank {
    const struct entry *entry;
    struct rank_balance balance;
    bool by_stacks;
    json_t *waits; /* rows: the mean of the other ranks */
};

/* The slowest has the most wall time outside MPI. `request` narrows each rank. `out` must start
 * zeroed, and be deinitialised even after a failure. */
MUST_CHECK struct error *slowest_rank_find(const struct entry *job, const struct request *request,
                                           struct slowest_rank *out);
void slowest_rank_deinit(struct slowest_rank *slowest);
#define AUTO_SLOWEST_RANK __attribute__((cleanup(slowest_rank_deinit)))

void slowest_rank_add_title(const struct slowest_rank *slowest, const struct entry *job,
                            struct answer *answer);
void slowest_rank_add_waits(const struct slowest_rank *slowest, struct answer *answer);
