/* The part of a page that shows a matrix: its bars, and how it scales with each number. */
#pragma once

#include "analyze/page/page.h"
#include "analyze/store/entry.h"

/* Adds nothing unless the runs differ in a parameter, or in a tag that --by names. */
void page_add_parameters(struct page *page, const struct request *request, const entry_list *runs,
                         const text_array *metrics);
