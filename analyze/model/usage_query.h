/* Who used what, within a run's window and among its chosen roles. */
#pragma once

#include "analyze/model/run.h"
#include "writer/reduce/usage.h"

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *usage_query_read(const struct run *run, enum usage_grouping grouping,
                                          column_set columns, struct usage *out);
bool usage_query_counts(const struct run *run, const struct usage_group *group);
/* The CPU time in the window, of the chosen roles. */
MUST_CHECK struct error *usage_query_cpu(const struct run *run, double *cpu_s);
/* The same for any counter. */
MUST_CHECK struct error *usage_query_total(const struct run *run, enum metric counter,
                                           double *total);
