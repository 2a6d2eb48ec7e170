/* A job's ranks and timers, as the tables that rank_table.js and timer_table.js draw. */
#pragma once

#include "analyze/page/page.h"
#include "analyze/store/entry.h"

/* Charts and a table, from the answer of `job`. Every rank gets a row, and can be selected. */
void page_add_ranks(struct page *page, const struct answer *job);
/* The section "timers", unless the job has none. It loads each rank's `timers`. */
MUST_CHECK struct error *page_add_rank_timers(struct page *page, const struct request *request,
                                              const struct entry *job);
/* One rank's own total for each row of that table. NULL if there is no table. */
json_t *rank_timers(const struct page *page, const struct entry *rank);
