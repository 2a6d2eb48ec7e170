/* The rows of `why`: for the whole run, and step by step for any window. Steps grow longer as
 * needed, so the size does not grow with the run. */
#include "analyze/model/budget_words.h"
#include "analyze/page/opening.h"
#include "analyze/tables/budget_table.h"

enum { MOST_NAMED_ROWS = 200, MOST_CELLS = 8000 };

struct cell_of_budget {
    size_t step, row;
    double seconds;
};

struct cells {
    ARRAY(struct cell_of_budget) all;
    struct map positions; /* plus one */
};

struct stepping {
    const long *row_of_part;
    size_t parts;
    size_t named_rows; /* after them comes a row for the rest of each cause */
    size_t steps;      /* the budget's own */
    int doublings;     /* of their length */
    struct cells cells;
};

static void cells_add(struct cells *cells, struct cell_of_budget cell)
{
    uint64_t key = (uint64_t)cell.step << 32 | cell.row;
    size_t position = map_number(&cells->positions, key);
    if (position) {
        cells->all.items[position - 1].seconds += cell.seconds;
        return;
    }
    *array_push(&cells->all) = cell;
    map_set_number(&cells->positions, key, cells->all.count);
}

static void cells_deinit(struct cells *cells)
{
    array_free(&cells->all);
    map_deinit(&cells->positions);
}

static void double_steps(struct stepping *stepping)
{
    struct cells coarser = {0};
    array_each (cell, &stepping->cells.all)
        cells_add(&coarser, (struct cell_of_budget){cell->step / 2, cell->row, cell->seconds});
    cells_deinit(&stepping->cells);
    stepping->cells = coarser;
    stepping->doublings++;
}

static void add_piece(void *context, const struct budget_piece *piece)
{
    struct stepping *stepping = context;
    long named = piece->part < stepping->parts ? stepping->row_of_part[piece->part] : NO_ROW;
    size_t row = named == NO_ROW ? stepping->named_rows + piece->cause : (size_t)named;
    stepping->steps = piece->steps;
    cells_add(&stepping->cells,
              (struct cell_of_budget){piece->step >> stepping->doublings, row, piece->seconds});
    while (stepping->cells.all.count > MOST_CELLS)
        double_steps(stepping);
}

static struct error *add_steps(json_t *out, struct run *run, const struct budget *budget)
{
    json_t *rows = json_list(out, "rows"), *cells = json_list(out, "cells");
    AUTO_FREE long *row_of_part = budget_rows_by_part(budget, MOST_NAMED_ROWS, rows);
    struct stepping stepping = {row_of_part, budget->parts.count, json_array_size(rows), 1};
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        json_array_append_new(
            rows, json_pack("{s:s,s:s}", "cause", cause_names[cause], "where", "elsewhere"));
    struct error *error = budget_scan_pieces(run, budget, add_piece, &stepping);
    json_set_number(out, "length", run->wall_s);
    json_set_number(out, "step", ldexp(run->wall_s / (double)stepping.steps, stepping.doublings));
    array_each (cell, &stepping.cells.all)
        json_array_append_new(cells,
                              json_pack("[I,I,o]", (json_int_t)cell->step, (json_int_t)cell->row,
                                        json_from_number(round(cell->seconds * 1e6) / 1e6)));
    cells_deinit(&stepping.cells);
    return error;
}

json_t *budget_data_set_whole(json_t *page_data, const struct run *run, const struct budget *budget)
{
    if (!budget->parts.count)
        return NULL;
    json_t *data = json_section(page_data, "budget");
    budget_rows(budget, BUDGET_USUAL_ROWS, json_list(data, "rows"));
    json_set_number(data, "hz",
                    known_or(summary_number(run->summary, "stacks", "lowest_hz"),
                             summary_number(run->summary, "stacks", "hz")));
    json_object_set_new(data, "folded", json_boolean(run->folded));
    return data;
}

struct error *page_add_budget(struct page *page, struct run *run, const struct budget *budget)
{
    json_t *data = budget_data_set_whole(page->data, run, budget);
    if (!data)
        return NULL;
    page_open_section(page, "budget", "Where the wall time went");
    page_add_scope(page);
    page_close_section(page);
    return add_steps(json_section(data, "steps"), run, budget);
}
