/* The sections of a run's page that are the answers of commands, and the data with which
 * following.js makes their tables follow the selection. */
#pragma once

#include "analyze/findings/facts.h"
#include "analyze/page/page.h"

/* `request` names the run. A question that has no answer for it gets no section. */
void page_add_run_answers(struct page *page, const struct facts *facts,
                          const struct request *request);
