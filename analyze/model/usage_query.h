/* Who used what, within a run's window and among its chosen roles. */
#pragma once

#include "analyze/model/run.h"
#include "writer/reduce/usage.h"

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *usage_query_read(const struct run *run, enum usage_grouping grouping,
                                          column_set columns, struct usage *out);
/* The group has what one role's counters gained at that sample, and the role's memory then. */
typedef void usage_step_visitor(void *context, const struct usage_group *group, double time_s);
/* For the whole run and every role. */
MUST_CHECK struct error *usage_query_steps(const struct run *run, column_set columns,
                                           usage_step_visitor *visit, void *context);
bool usage_query_counts(const struct run *run, const struct usage_group *group);
/* The CPU time in the window, of the chosen roles. */
MUST_CHECK struct error *usage_query_cpu(const struct run *run, double *cpu_s);
/* The same for any counter. */
MUST_CHECK struct error *usage_query_total(const struct run *run, enum metric counter,
                                           double *total);
