#include "analyze/history/compare_table.h"

#include "analyze/render/render.h"
#include "analyze/tables/pivot.h"
#include "proc/base/text.h"

enum { GROUP, METRIC, BASE_VALUE, NEW_VALUE, CHANGE };
static const struct answer_column columns[] = {
    [GROUP] = {"group", "OF", CELL_LABEL},
    [METRIC] = {"metric", "METRIC", CELL_LABEL},
    [BASE_VALUE] = {"base", "BASE", CELL_METRIC},
    [NEW_VALUE] = {"new", "NEW", CELL_METRIC},
    [CHANGE] = {"change_percent", "CHANGE", CELL_CHANGE},
    {"verdict", "VERDICT", CELL_WORD},
    {"interval", "95% INTERVAL", CELL_WORD},
    {"low_percent"},
    {"high_percent"},
    {"p_value"},
    {"base_runs"},
    {"new_runs"},
};

struct section *compare_table_start(const text_array *extra_fields, struct answer *answer)
{
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    array_each (field, extra_fields) {
        const char *kept = names_keep(&answer->texts, *field);
        *array_push(&table->columns) = (struct answer_column){kept, kept, CELL_WORD};
    }
    return table;
}

static void describe(const json_t *row, json_t *lines, const void *context)
{
    const text_array *extra_fields = context;
    AUTO_FREE char *base = render_cell(&columns[BASE_VALUE], row),
                   *new = render_cell(&columns[NEW_VALUE], row),
                   *change = render_cell(&columns[CHANGE], row);
    const char *verdict = json_text_at(row, "verdict"), *interval = json_text_at(row, "interval");
    if (json_is_number(json_object_get(row, "change_percent")))
        lines_add(lines, "%s → %s, %s", base, new, change);
    else
        lines_add(lines, "%s → %s", base, new);
    if (*interval)
        lines_add(lines, "%s (%s)", verdict, interval);
    else
        lines_add(lines, "%s", verdict);
    array_each (field, extra_fields)
        lines_add(lines, "%s: %s", *field, json_text_at(row, *field));
}

static bool has_column(const struct section *table, const char *key)
{
    array_each (column, &table->columns)
        if (text_equal(column->key, key))
            return true;
    return false;
}

void compare_table_finish(const text_array *fields, const text_array *extra_fields,
                          struct answer *answer)
{
    array_each (field, fields)
        if (!has_column(answer->main, *field))
            *array_push(&answer->main->columns) =
                (struct answer_column){names_keep(&answer->texts, *field)};
    pivot_main_table(answer, "base → new, change; verdict (95% interval)", describe, extra_fields);
}
