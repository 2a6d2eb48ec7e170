/* Series over time for a job's page, in the form that time_data.h gives them for one run. Times
 * count from each rank's own start, as they do for --from and --to. */
#pragma once

#include "analyze/model/run.h"
#include "analyze/page/page.h"

/* The section "time", with the sums over all ranks as the data's "time". */
MUST_CHECK struct error *page_add_job_time(struct page *page, const struct entry *job);
/* Sets "time" to only a run's CPU, memory and I/O, unless it has no samples. */
MUST_CHECK struct error *time_outline_set(json_t *object, const struct run *run, size_t steps);
