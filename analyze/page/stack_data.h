/* The flame graph's data, in a size that does not grow with the run: a tree of functions, and
 * samples that each give a node some seconds over some slices of time, in one of two views. */
#pragma once

#include "analyze/model/weights.h"
#include "analyze/page/page.h"

/* Each sets the data's "stacks". */
MUST_CHECK struct error *page_add_stacks(struct page *page, const struct weights *running,
                                         const struct weights *waiting);
/* With no times: running and waiting, or if `differential`, the baseline and the current. */
void page_add_pooled(struct page *page, const struct weights *first, const struct weights *second,
                     bool differential);
