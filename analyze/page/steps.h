/* What a history's page opens on: each step with its range of runs and commits, and each drift. */
#pragma once

#include "analyze/page/page.h"

/* Adds the section "trend", from the answer of `trend`. */
void page_add_steps(struct page *page, const struct answer *trend);
