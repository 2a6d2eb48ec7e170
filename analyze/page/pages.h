/* The kinds of page. Each sets the title, and fills the body and the data. */
#pragma once

#include "analyze/page/page.h"
#include "analyze/store/entry.h"

MUST_CHECK struct error *page_of_run(struct page *page, const struct request *request);
MUST_CHECK struct error *page_of_many(struct page *page, const struct request *request);
MUST_CHECK struct error *page_of_comparison(struct page *page, const struct request *request);

MUST_CHECK struct error *page_of_job(struct page *page, const struct request *request,
                                     const struct entry *job);
