/* A budget's seconds by step of time and by item, such as a part or a row. The steps double in
 * length as often as is needed to keep the cells few. */
#pragma once

#include "proc/base/map.h"

struct budget_cell {
    size_t step, item;
    double seconds;
};

struct budget_cells {
    size_t most; /* set by the owner; there may be more only if all are in one step */
    size_t steps;
    double step_s;
    int doublings;
    ARRAY(struct budget_cell) all;
    struct map positions; /* plus one */
};

/* The cell's step is one of those before any doubling. */
void budget_cells_add(struct budget_cells *cells, struct budget_cell cell);
void budget_cells_deinit(struct budget_cells *cells);
#define AUTO_BUDGET_CELLS __attribute__((cleanup(budget_cells_deinit)))
