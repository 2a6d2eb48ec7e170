/* A parallel job, read rank by rank in memory that follows the size of one node. */
#pragma once

#include "analyze/store/entry.h"
#include "proc/base/error.h"

/* Appends a row for each rank and for each node. */
MUST_CHECK struct error *ranks_read(const struct entry *job, json_t *ranks, json_t *nodes);
