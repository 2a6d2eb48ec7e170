/* What a job's page shows once a rank is selected, in a size that does not grow with the job.
 *
 * The ranks that matter most are held in full, as the page of one run would hold them. While there
 * is room, the next get an outline: coarse series, their budget and their timers. */
#pragma once

#include "analyze/page/page.h"
#include "analyze/store/entry.h"

/* Sets "details" in the data's "job", and adds the sections that show one rank's tables. `ranks`
 * come with the most notable first, which is always held in full. */
MUST_CHECK struct error *page_add_rank_details(struct page *page, const struct request *request,
                                               const entry_list *ranks);
