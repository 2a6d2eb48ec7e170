/* The page's section on GPUs. Each adds nothing where GPUs play no part. */
#pragma once

#include "analyze/page/sections.h"

/* Its table follows a window of time and a span. */
MUST_CHECK struct error *page_add_gpus(const struct run_page *on, struct run *run);
/* Also adds charts to the section "time", which must be there first. */
MUST_CHECK struct error *page_add_job_gpus(struct page *page, const struct entry *job);
