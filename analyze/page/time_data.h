/* What the page draws on its time axis, in a size that does not grow with the run. */
#pragma once

#include "analyze/model/run.h"
#include "analyze/page/page.h"

/* Sets the data's "time". */
MUST_CHECK struct error *page_add_time(struct page *page, struct run *run);
