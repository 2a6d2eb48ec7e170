/* What the page of one run opens on: its findings, and the budget of its wall time. */
#pragma once

#include "analyze/findings/facts.h"
#include "analyze/page/page.h"

/* The section "summary": the main figures, the findings, and the answer's warnings. */
void page_add_findings(struct page *page, const struct facts *facts, const struct answer *warnings);
/* The section "budget", which budget.js draws from the data's member of that name. */
MUST_CHECK struct error *page_add_budget(struct page *page, struct run *run,
                                         const struct budget *budget);
