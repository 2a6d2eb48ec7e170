/* The page's section on Python's imports. */
#pragma once

#include "analyze/page/live_table.h"

/* Nothing is added if no sample fell in an import. `running` is one run's, or a job's pool. */
void import_section_add(struct page *page, const struct weights *running, struct live_table *out);
/* Fills the ledgers with one run's own imports. */
MUST_CHECK struct error *import_section_add_run(const struct live_table *table,
                                                const struct run_choices *choices,
                                                const struct weights *running);
