/* The rows of a matrix as people read them: a table for each metric, with the values of one field
 * across the top and the other fields down the side. */
#pragma once

#include "analyze/answer.h"

/* Appends to `lines` what stands for a row in its place in the grid. */
typedef void pivot_describer(const json_t *row, json_t *lines, const void *context);

/* Each row of the answer's main table has a "metric", and a "cell" with its value of each field. If
 * those make a grid, hides that table, adds the pivoted ones and returns true. `legend`
 * follows each metric's name. */
bool pivot_main_table(struct answer *answer, const char *legend, pivot_describer *describe,
                      const void *context);
