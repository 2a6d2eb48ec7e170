/* For a run without stacks: what /proc told of its processes, in the form of stack samples. */
#pragma once

#include "analyze/model/samples.h"

/* The samples have no stack. Their activity is CPU, the run queue, a file for a process that was
 * stalled, or a child for the CPU time of children that nobody saw. */
MUST_CHECK struct error *budget_proc_scan(const struct run *run, sample_visitor *visit,
                                          void *context);
