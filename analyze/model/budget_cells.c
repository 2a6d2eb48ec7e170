#include "analyze/model/budget_cells.h"

static void merge(struct budget_cells *cells, struct budget_cell cell)
{
    uint64_t key = (uint64_t)cell.step << 32 | cell.item;
    size_t position = map_number(&cells->positions, key);
    if (position) {
        cells->all.items[position - 1].seconds += cell.seconds;
        return;
    }
    *array_push(&cells->all) = cell;
    map_set_number(&cells->positions, key, cells->all.count);
}

static void double_steps(struct budget_cells *cells)
{
    struct budget_cells coarser = {cells->most, (cells->steps + 1) / 2, 2 * cells->step_s,
                                   cells->doublings + 1};
    array_each (cell, &cells->all)
        merge(&coarser, (struct budget_cell){cell->step / 2, cell->item, cell->seconds});
    budget_cells_deinit(cells);
    *cells = coarser;
}

void budget_cells_add(struct budget_cells *cells, struct budget_cell cell)
{
    if (!(cell.seconds > 0))
        return;
    cell.step >>= cells->doublings;
    merge(cells, cell);
    while (cells->all.count > cells->most && cells->steps > 1)
        double_steps(cells);
}

void budget_cells_deinit(struct budget_cells *cells)
{
    array_free(&cells->all);
    map_deinit(&cells->positions);
}
