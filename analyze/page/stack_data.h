/* The flame graph's data, in a size that does not grow with the run: a tree of functions, and
 * samples that each give a node some seconds over some slices of time, in one of two views. */
#pragma once

#include "analyze/model/weights.h"
#include "analyze/page/page.h"

/* Each sets the data's "stacks". */
MUST_CHECK struct error *page_add_stacks(struct page *page, const struct weights *running,
                                         const struct weights *waiting);
/* The stacks of all of a job's ranks that have any, for the selection to choose among by rank,
 * role, thread, span and time. It also sets those of the data's "choices" that are not yet set. */
MUST_CHECK struct error *page_add_job_stacks(struct page *page, const struct entry *job);
/* With no times: running and waiting, or if `differential`, the baseline and the current. */
void page_add_pooled(struct page *page, const struct weights *first, const struct weights *second,
                     bool differential);
