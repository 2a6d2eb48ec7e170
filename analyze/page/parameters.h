/* The part of a page that shows a matrix: its bars, and how it scales with each number. */
#pragma once

#include "analyze/page/page.h"
#include "analyze/store/entry.h"

/* Appends the parameters and tags in which the runs differ, those of --by first. */
void parameters_find(const struct request *request, const entry_list *runs, text_array *out);
/* Adds nothing if there are no such `keys`. */
void page_add_parameters(struct page *page, const struct request *request, const entry_list *runs,
                         const text_array *metrics, const text_array *keys);
