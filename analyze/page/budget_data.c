/* The rows of `why`: for the whole run, and in slices for any window. */
#include "analyze/model/budget_words.h"
#include "analyze/page/opening.h"
#include "analyze/page/slices.h"
#include "analyze/tables/budget_table.h"

enum { MOST_NAMED_ROWS = 200 };

struct slicing {
    struct slices slices;
    const long *row_of_part;
    size_t parts;
    size_t named_rows; /* after them comes a row for the rest of each cause */
};

static void add_piece(void *context, const struct budget_piece *piece)
{
    struct slicing *slicing = context;
    long row = piece->part < slicing->parts ? slicing->row_of_part[piece->part] : NO_ROW;
    slicing->slices.finest = piece->steps;
    slices_add(&slicing->slices, piece->step,
               row == NO_ROW ? slicing->named_rows + piece->cause : (size_t)row, &piece->seconds);
}

static struct error *add_slices(json_t *data, struct run *run, const struct budget *budget)
{
    static const struct slice_figure seconds = {"seconds"};
    static const char *const of_whole_run[] = {"seconds", "percent", "samples", "note"};
    AUTO_JSON json_t *rows = json_array();
    AUTO_FREE long *row_of_part = budget_rows_by_part(budget, MOST_NAMED_ROWS, rows);
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row)
        for (size_t key = 0; key < COUNT_OF(of_whole_run); key++)
            json_object_del(row, of_whole_run[key]);
    struct slicing slicing = {
        {&seconds, 1, run->wall_s, 1}, row_of_part, budget->parts.count, json_array_size(rows)};
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        json_array_append_new(
            rows, json_pack("{s:s,s:s}", "cause", cause_names[cause], "where", "elsewhere"));
    struct error *error = budget_scan_pieces(run, budget, add_piece, &slicing);
    json_object_set_new(data, "slices", slices_to_json(&slicing.slices, rows));
    slices_deinit(&slicing.slices);
    return error;
}

struct error *page_add_budget(struct page *page, struct run *run, const struct budget *budget)
{
    if (!budget->parts.count)
        return NULL;
    json_t *data = json_section(page->data, "budget");
    budget_rows(budget, BUDGET_USUAL_ROWS, json_list(data, "rows"));
    json_set_number(data, "hz",
                    known_or(summary_number(run->summary, "stacks", "lowest_hz"),
                             summary_number(run->summary, "stacks", "hz")));
    json_object_set_new(data, "folded", json_boolean(run->folded));
    page_open_section(page, "budget", "Where the wall time went");
    page_add_scope(page);
    page_close_section(page);
    return add_slices(data, run, budget);
}
