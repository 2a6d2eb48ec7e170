#include "analyze/tables/pivot.h"

#include "proc/base/text.h"

struct pivot {
    const struct section *long_form;
    const char *across; /* the field whose values are the columns */
    pivot_describer *describe;
    const void *context;
};

static json_t *labels_of(const json_t *row)
{
    return json_object_get(row, "cell");
}

static size_t count_values(const json_t *rows, const char *field, bool *all_numbers)
{
    struct names seen = {0};
    size_t i;
    const json_t *row;
    double number;
    json_array_foreach (rows, i, row)
        names_intern(&seen, json_text_at(labels_of(row), field));
    *all_numbers = true;
    array_each (value, &seen.texts)
        if (!parse_number(*value, &number))
            *all_numbers = false;
    size_t count = seen.texts.count;
    names_deinit(&seen);
    return count;
}

/* The labels down the side, as a text; allocated. */
static char *line_key(const json_t *row, const char *across)
{
    AUTO_JSON json_t *labels = json_copy(labels_of(row));
    json_object_del(labels, across);
    return json_to_text(labels, false);
}

static size_t count_lines(const json_t *rows, const char *across)
{
    struct names seen = {0};
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        AUTO_FREE char *key = line_key(row, across);
        names_intern(&seen, key);
    }
    size_t count = seen.texts.count;
    names_deinit(&seen);
    return count;
}

/* The field with the fewest values makes the narrowest table. Of equals, numbers read best across.
 * One that follows from the others would make a diagonal. */
static const char *choose_across(const json_t *rows)
{
    const char *field, *best = NULL;
    const json_t *label;
    size_t fewest = SIZE_MAX, cells = count_lines(rows, "");
    bool best_is_numbers = false;
    json_object_foreach (labels_of(json_array_get(rows, 0)), field, label) {
        bool is_numbers;
        size_t count = count_values(rows, field, &is_numbers), lines = count_lines(rows, field);
        if (lines < 2 || lines == cells)
            continue;
        if (count < fewest || (count == fewest && (is_numbers || !best_is_numbers))) {
            best = field;
            fewest = count;
            best_is_numbers = is_numbers;
        }
    }
    return best;
}

/* The key of a value's column. No field is spelled so, since none has "=" in its name. */
static const char *column_key(const struct pivot *pivot, const json_t *row, struct answer *answer)
{
    AUTO_FREE char *key =
        text_format("%s=%s", pivot->across, json_text_at(labels_of(row), pivot->across));
    return names_keep(&answer->texts, key);
}

static void add_label_columns(const struct pivot *pivot, struct section *table,
                              struct answer *answer)
{
    const char *field;
    const json_t *label;
    json_object_foreach (labels_of(json_array_get(pivot->long_form->rows, 0)), field, label) {
        const char *kept = names_keep(&answer->texts, field);
        if (!text_equal(field, pivot->across))
            *array_push(&table->columns) = (struct answer_column){kept, kept, CELL_LABEL};
    }
}

static void fill(const struct pivot *pivot, const char *metric, struct section *table,
                 struct answer *answer)
{
    struct names places = {0}, columns = {0};
    size_t i;
    const json_t *row;
    json_array_foreach (pivot->long_form->rows, i, row) {
        if (!text_equal(json_text_at(row, "metric"), metric))
            continue;
        AUTO_FREE char *place = line_key(row, pivot->across);
        size_t line = names_intern(&places, place), known = columns.texts.count;
        if (line == json_array_size(table->rows))
            json_array_append_new(table->rows, json_copy(labels_of(row)));
        const char *key = column_key(pivot, row, answer);
        if (names_intern(&columns, key) == known)
            *array_push(&table->columns) = (struct answer_column){key, key, CELL_LINES};
        pivot->describe(row, json_list(json_array_get(table->rows, line), key), pivot->context);
    }
    names_deinit(&places);
    names_deinit(&columns);
}

bool pivot_main_table(struct answer *answer, const char *legend, pivot_describer *describe,
                      const void *context)
{
    struct pivot pivot = {answer->main, choose_across(answer->main->rows), describe, context};
    if (!pivot.across)
        return false;
    answer->main->hidden = true;
    struct names metrics = {0};
    size_t i;
    const json_t *row;
    json_array_foreach (answer->main->rows, i, row)
        names_intern(&metrics, json_text_at(row, "metric"));
    array_each (metric, &metrics.texts) {
        AUTO_FREE char *heading = text_format("%s: %s", *metric, legend);
        struct section *table = answer_table(answer, NULL, heading, NULL, 0);
        table->shown = answer->main->shown;
        table->label_is_whole = true;
        add_label_columns(&pivot, table, answer);
        fill(&pivot, *metric, table, answer);
    }
    names_deinit(&metrics);
    return true;
}
