/* What the page of one run opens on: its findings, and the budget of its wall time. */
#pragma once

#include "analyze/findings/facts.h"
#include "analyze/page/page.h"

/* The section "summary": the main figures, the findings, and the answer's warnings. */
void page_add_findings(struct page *page, const struct facts *facts, const struct answer *warnings);
/* Only the findings, under their heading. */
void page_add_finding_list(struct page *page, const struct facts *facts);
/* Sets the data's "budget" for the whole run alone, and returns it; NULL if it has no parts. */
json_t *budget_data_set_whole(json_t *page_data, const struct run *run,
                              const struct budget *budget);
/* The section "budget", which budget.js draws. It follows a window if the budget has its cells. */
void page_add_budget(struct page *page, const struct budget *budget);
