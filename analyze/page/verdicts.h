/* What a comparison's page opens on: a verdict for each metric, and who the two sides are. */
#pragma once

#include "analyze/history/tally.h"
#include "analyze/page/page.h"
#include "analyze/store/entry.h"

/* From the rows of `compare`. Of a matrix, it counts the cells that have each verdict. */
void page_add_verdicts(struct page *page, const json_t *rows, const text_array *metrics);
void page_add_sides(struct page *page, const entry_list sides[SIDES]);
/* A few words that tell one side from the other; allocated. */
char *side_name(const struct request *request, const entry_list sides[SIDES], int side);
