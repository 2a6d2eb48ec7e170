/* The differential flame graph's data. Beside the tree, "stacks" has "sides": the baseline and then
 * the current, each with its "caption", the "sample_s" that one sample adds to its mean run, and
 * "microseconds" by clock (CPU, then waiting) and node. "only_cpu_compared" says whether all the
 * metrics are of CPU time. */
#pragma once

#include "analyze/history/tally.h"
#include "analyze/page/page.h"
#include "analyze/store/entry.h"

/* Adds the section "stacks", unless neither side has any. */
MUST_CHECK struct error *page_add_stack_change(struct page *page, const struct request *request,
                                               const entry_list sides[SIDES]);
