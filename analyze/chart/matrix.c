#include "analyze/chart/matrix.h"

#include "analyze/history/cells.h"
#include "analyze/statistics/summary.h"
#include "proc/base/text.h"

enum { MOST_CELLS = 256 };

void matrix_deinit(struct matrix *matrix)
{
    array_each (cell, &matrix->cells)
        json_decref(cell->settings);
    array_free(&matrix->cells);
    names_deinit(&matrix->panels);
    names_deinit(&matrix->rows);
    names_deinit(&matrix->series);
    free(matrix->shared);
    groups_free(&matrix->groups);
}

void matrix_add(struct matrix *matrix, json_t *settings, const void *subject, double low,
                double high)
{
    if (matrix->cells.count < MOST_CELLS) {
        *array_push(&matrix->cells) = (struct matrix_cell){settings, subject, low, high};
        return;
    }
    matrix->left_out++;
    json_decref(settings);
}

char *matrix_fields(const entry_list *runs, const char *keys, const char *panel)
{
    AUTO_CELLS struct cells cells;
    cells_pair((const entry_list[SIDES]){*runs, *runs}, keys, &cells);
    struct buffer fields = {0};
    array_each (field, &cells.fields)
        buffer_format(&fields, "%s,", *field);
    buffer_format(&fields, ALIKE ",%s", panel ? panel : "");
    return buffer_take(&fields);
}

void matrix_add_runs(struct matrix *matrix, const entry_list *runs, const char *fields,
                     const char *metric, double low_quantile, double high_quantile)
{
    AUTO_TEXTS text_array listed = {0}, keys = {0};
    text_split(fields, ',', &listed);
    array_each (field, &listed) {
        if (text_equal(*field, "parameters"))
            runs_tag_fields(runs, true, &keys);
        else if (**field)
            *array_push(&keys) = text_copy(matrix_key(*field));
    }
    groups_split_by(runs, &keys, &matrix->groups);
    array_each (group, &matrix->groups) {
        AUTO_NUMBERS number_array values = {0};
        runs_values(&group->runs, metric, &values);
        numbers_sort(&values);
        json_t *settings = json_object();
        array_each (key, &keys)
            json_set_text(settings, *key, entry_field(group->runs.items[0], *key));
        matrix_add(matrix, settings, group, sorted_quantile(&values, low_quantile),
                   sorted_quantile(&values, high_quantile));
    }
}

size_t matrix_count_values(const struct matrix *matrix, const char *key)
{
    struct names values = {0};
    array_each (cell, &matrix->cells)
        names_intern(&values, json_text_at(cell->settings, key));
    size_t count = values.texts.count;
    names_deinit(&values);
    return count;
}

/* A name that follows a parameter, as "zstash check" does, would only repeat it. */
static bool name_is_implied(const struct matrix *matrix, const text_array *keys)
{
    const struct matrix_cell *cells = matrix->cells.items;
    for (size_t i = 0; i < matrix->cells.count; i++) {
        for (size_t j = 0; j < i; j++) {
            bool alike = true;
            array_each (key, keys)
                if (!text_equal(*key, "name") && !text_equal(json_text_at(cells[i].settings, *key),
                                                             json_text_at(cells[j].settings, *key)))
                    alike = false;
            if (alike)
                return false;
        }
    }
    return true;
}

/* Appends the keys that vary, and returns the other settings in words, allocated. */
static char *sort_keys(const struct matrix *matrix, text_array *varying)
{
    AUTO_JSON json_t *all = json_object(), *shared = json_object();
    array_each (cell, &matrix->cells)
        json_object_update(all, cell->settings);
    const char *key;
    json_t *value;
    json_object_foreach (all, key, value) {
        if (matrix_count_values(matrix, key) > 1)
            *array_push(varying) = text_copy(key);
        else
            json_object_set(shared, key, value);
    }
    return labels_caption(shared);
}

static bool drop_key(text_array *keys, const char *key)
{
    int index = key ? text_index(key, (const char *const *)keys->items, keys->count) : -1;
    if (index < 0)
        return false;
    free(keys->items[index]);
    array_remove(keys, (size_t)index);
    return true;
}

static const char *usual_panel(const struct matrix *matrix, const text_array *keys, const char *by)
{
    AUTO_TEXTS text_array asked = {0};
    text_split(by ? by : "", ',', &asked);
    array_each (first, &asked)
        array_each (key, keys)
            if (text_equal(*key, matrix_key(*first)))
                return *key;
    const char *richest = keys->items[0];
    array_each (key, keys)
        if (matrix_count_values(matrix, *key) > matrix_count_values(matrix, richest))
            richest = *key;
    return richest;
}

static size_t label_by(struct names *labels, const struct matrix_cell *cell,
                       const char *const *keys, size_t count)
{
    AUTO_JSON json_t *settings = json_object();
    for (size_t i = 0; i < count; i++)
        json_set_text(settings, keys[i], json_text_at(cell->settings, keys[i]));
    AUTO_FREE char *label = labels_caption(settings);
    return names_intern(labels, count && !*label ? "(not set)" : label);
}

static int by_place(const void *first, const void *second)
{
    const struct matrix_cell *a = first, *b = second;
    if (a->panel != b->panel)
        return a->panel < b->panel ? -1 : 1;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->series > b->series) - (a->series < b->series);
}

void matrix_arrange(struct matrix *matrix, const char *panel, const char *series, const char *by)
{
    AUTO_TEXTS text_array keys = {0};
    matrix->shared = sort_keys(matrix, &keys);
    if (name_is_implied(matrix, &keys))
        drop_key(&keys, "name");
    drop_key(&keys, series);
    if (!panel && keys.count >= 2)
        panel = usual_panel(matrix, &keys, by);
    AUTO_FREE char *panel_key = panel ? text_copy(matrix_key(panel)) : NULL;
    bool has_panels = panel_key && matrix_count_values(matrix, panel_key) > 1;
    drop_key(&keys, panel_key);
    array_each (cell, &matrix->cells) {
        cell->panel = label_by(&matrix->panels, cell, (const char *[]){panel_key}, has_panels);
        cell->row = label_by(&matrix->rows, cell, (const char *const *)keys.items, keys.count);
        cell->series = label_by(&matrix->series, cell, &series, series != NULL);
    }
    array_sort(&matrix->cells, by_place);
}

const char *matrix_key(const char *field)
{
    const char *tag = text_after(field, "tag.");
    return tag && !text_in_list(tag, "name host commit id parameters") ? tag : field;
}

char *matrix_describe(const struct matrix *matrix, const struct matrix_cell *cell)
{
    const char *parts[] = {matrix->panels.texts.items[cell->panel],
                           matrix->rows.texts.items[cell->row],
                           matrix->series.texts.items[cell->series]};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_format(&text, "%s%s", text.length && *parts[i] ? " " : "", parts[i]);
    return buffer_take(&text);
}

struct error *matrix_check_panel(const entry_list *runs, const char *panel)
{
    if (!panel)
        return NULL;
    size_t values;
    free(runs_distinct(runs, panel, &values));
    return values > 1 ? NULL : error_format("--panel: these runs do not differ in '%s'", panel);
}

struct error *matrix_check_compared_panel(const text_array *fields, const char *panel)
{
    if (!panel)
        return NULL;
    array_each (field, fields)
        if (text_equal(matrix_key(*field), matrix_key(panel)))
            return NULL;
    return error_format("--panel: '%s' does not tell the compared cells apart", panel);
}
