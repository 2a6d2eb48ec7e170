/* A budget as a table, whose rows add up to its wall time. */
#pragma once

#include "analyze/answer.h"
#include "analyze/model/budget.h"

enum { BUDGET_USUAL_ROWS = 10 };

/* Appends a row for each cause and place, the largest first. Past `top` rows, unless that is 0, the
 * rest of each cause is one row. */
void budget_rows(const struct budget *budget, size_t top, json_t *rows);
/* The `most` largest rows, with none for the rest. Returns, allocated, the row of each of the
 * budget's parts, or NO_ROW. */
long *budget_rows_by_part(const struct budget *budget, size_t most, json_t *rows);
/* budget_rows as a table under `key`. */
void budget_table_add(struct answer *answer, const char *key, const char *heading,
                      const struct budget *budget, size_t top);
