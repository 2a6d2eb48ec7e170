/* The rows of `why`: for the whole run, and step by step for any window. */
#include "analyze/model/budget_words.h"
#include "analyze/page/opening.h"
#include "analyze/tables/budget_table.h"

enum { MOST_NAMED_ROWS = 100, MOST_CELLS = 15000 };

/* After the named rows comes one for the rest of each cause. */
static void add_steps(json_t *out, const struct budget *budget)
{
    json_t *rows = json_list(out, "rows");
    AUTO_FREE long *row_of_part = budget_rows_by_part(budget, MOST_NAMED_ROWS, rows);
    size_t named_rows = json_array_size(rows);
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        json_array_append_new(
            rows, json_pack("{s:s,s:s}", "cause", cause_names[cause], "where", "elsewhere"));
    AUTO_BUDGET_CELLS struct budget_cells by_row = {MOST_CELLS, budget->cells.steps,
                                                    budget->cells.step_s};
    array_each (cell, &budget->cells.all) {
        long named = row_of_part[cell->item];
        size_t rest = named_rows + budget->parts.items[cell->item].cause;
        budget_cells_add(&by_row,
                         (struct budget_cell){cell->step, named == NO_ROW ? rest : (size_t)named,
                                              cell->seconds});
    }
    json_set_number(out, "length", budget->run->wall_s);
    json_set_number(out, "step", by_row.step_s);
    json_t *cells = json_list(out, "cells");
    array_each (cell, &by_row.all)
        json_array_append_new(cells,
                              json_pack("[I,I,o]", (json_int_t)cell->step, (json_int_t)cell->item,
                                        json_from_number(round(cell->seconds * 1e6) / 1e6)));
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

void page_add_budget(struct page *page, const struct budget *budget)
{
    json_t *data = budget_data_set_whole(page->data, budget->run, budget);
    if (!data)
        return;
    page_open_section(page, "budget", "Where the wall time went");
    page_add_scope(page);
    page_close_section(page);
    if (budget->cells.most)
        add_steps(json_section(data, "steps"), budget);
}
