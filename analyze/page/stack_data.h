/* The flame graph's data, in a size that does not grow with the run: a tree of functions, the whole
 * run's seconds at each node in two views, and the ledgers that give those of any selection. */
#pragma once

#include "analyze/model/weights.h"
#include "analyze/page/choices.h"

/* Sets the data's "stacks", and writes what there is to say about them. */
MUST_CHECK struct error *page_add_stacks(struct page *page, const struct run_choices *choices,
                                         const struct weights *running,
                                         const struct weights *waiting);
/* Whole sections: the stacks, waits and imports of all of a job's ranks that have stacks, for the
 * selection to choose among. It adds their roles, threads and spans to the data's "choices". */
MUST_CHECK struct error *page_add_job_stacks(struct page *page, const struct request *request,
                                             const struct entry *job);
