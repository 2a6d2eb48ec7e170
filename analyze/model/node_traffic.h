/* The traffic of a parallel job's nodes. Every rank on a node read the same counters, so one rank
 * speaks for it. */
#pragma once

#include "writer/json.h"

/* Keeps in `traffic`, for each kind, the totals of the rank that read them for longest, with that
 * time as `covered_s`. */
void node_traffic_add_rank(json_t *traffic, const json_t *summary);
/* A new sum of one kind over the rows of nodes, each with its `node_traffic`. NULL if none has it.
 */
json_t *node_traffic_sum(const json_t *nodes, const char *kind);
