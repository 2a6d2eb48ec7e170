/* What the cgroups of a parallel job counted. One that ranks share counts once. */
#pragma once

#include "analyze/answer.h"

/* `ranks` and `nodes` are the rows of `ranks_read`. Adds each node's sums to its row. */
void cgroups_add(const json_t *ranks, json_t *nodes, struct answer *answer);
