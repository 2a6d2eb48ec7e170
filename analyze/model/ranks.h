/* A parallel job, read rank by rank in memory that follows the size of one node. */
#pragma once

#include "analyze/store/entry.h"
#include "proc/base/error.h"

enum rank_state { RANK_SOUND, RANK_FAILED, RANK_KILLED };
typedef ARRAY(enum rank_state) rank_states;

/* Appends a row and a state for each rank, in order, and a row for each node. */
MUST_CHECK struct error *ranks_read(const struct entry *job, json_t *ranks, rank_states *states,
                                    json_t *nodes);
