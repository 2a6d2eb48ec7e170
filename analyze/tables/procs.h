/* The table of who used what, which several commands show. */
#pragma once

#include "analyze/model/run.h"

/* The row for a role's children that no sample saw. */
#define PROCS_UNSEEN_FORMAT "(unseen children of %s)"
/* What a row's peak memory is made from. */
#define PROCS_MEMORY_COLUMNS \
    (COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE) | COLUMN(METRIC_RSS) | COLUMN(METRIC_HIGH_WATER))

enum procs_grouping { PROCS_BY_ROLE, PROCS_BY_PID, PROCS_BY_THREAD, PROCS_BY_COMMAND };

/* Adds it as the answer's main table. */
MUST_CHECK struct error *procs_add(struct run *run, enum procs_grouping by, const char *heading,
                                   size_t shown, struct answer *answer);
