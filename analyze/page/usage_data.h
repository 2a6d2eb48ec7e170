/* What lets the tables of `procs` and `spans` follow the selection. usage_tables.js reads it. */
#pragma once

#include "analyze/model/run.h"
#include "analyze/page/page.h"

/* Sets "slices" in the data's "following" for roles and threads, and "ends" for spans. A table that
 * would make the page too large gets none. */
MUST_CHECK struct error *page_add_usage_over_time(struct page *page, struct run *run);
