/* The part of a page that shows runs over time: each step and drift, and a chart for each metric.
 */
#pragma once

#include "analyze/page/page.h"
#include "analyze/store/catalog.h"

/* Adds nothing for runs that are too few, or all of one battery. */
MUST_CHECK struct error *page_add_history(struct page *page, const struct request *request,
                                          const struct catalog *catalog, const entry_list *runs,
                                          const text_array *metrics);
