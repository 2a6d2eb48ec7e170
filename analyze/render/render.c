#include "analyze/render/render.h"

#include <math.h>

#include "analyze/dates.h"
#include "proc/base/clock.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "proc/metrics.h"
#include "writer/store.h"

const char *const format_names[FORMAT_COUNT] = {"text", "json", "csv", "markdown"};

static struct short_text number_cell(const struct answer_column *column, const json_t *row,
                                     double value)
{
    if (column->kind == CELL_CHANGE)
        return short_text_format("%+.*f%%", fabs(value) < 99.95, value);
    if (column->kind == CELL_DIFFERENCE)
        return short_text_format("%c%s", value < 0 ? '-' : '+',
                                 human(column->unit, fabs(value)).text);
    if (column->kind != CELL_METRIC)
        return human(column->unit, value);
    enum unit unit = metric_unit(json_text_at(row, "metric"));
    return unit == UNIT_NONE ? short_text_format("%.4g", value) : human(unit, value);
}

static char *joined_lines(const json_t *lines)
{
    struct buffer text = {0};
    size_t i;
    const json_t *line;
    json_array_foreach (lines, i, line)
        buffer_format(&text, "%s%s", i ? "; " : "", json_as_text(line));
    return lines ? buffer_take(&text) : text_copy("-");
}

char *render_cell(const struct answer_column *column, const json_t *row)
{
    bool is_replaced = column->shown_key && *json_text_at(row, column->shown_key);
    const json_t *cell = json_object_get(row, is_replaced ? column->shown_key : column->key);
    double unix_s;
    if (column->kind == CELL_LINES)
        return joined_lines(cell);
    if (json_is_number(cell))
        return text_copy(number_cell(column, row, json_number_value(cell)).text);
    if (json_is_boolean(cell))
        return text_copy(json_is_true(cell) ? "yes" : "no");
    if (!json_is_string(cell))
        return text_copy(render_aligns_right(column) ? "-" : "");
    const char *text = json_string_value(cell);
    if (column->kind == CELL_DATE && date_parse_iso(text, &unix_s, NULL))
        return text_copy(clock_local(unix_s).text);
    return column->kind == CELL_ID ? text_slice(text, utf8_fit(text, SHORT_ID_LENGTH))
                                   : text_copy(text);
}

bool render_aligns_right(const struct answer_column *column)
{
    return column->kind == CELL_NUMBER || column->kind == CELL_METRIC ||
           column->kind == CELL_CHANGE || column->kind == CELL_DIFFERENCE;
}

size_t render_row_count(const struct section *table)
{
    size_t all = json_array_size(table->rows);
    return table->shown && table->shown < all ? table->shown : all;
}

bool render_shows(const struct section *table, const struct answer_column *column, size_t rows)
{
    for (size_t i = 0; column->heading && i < rows; i++) {
        const json_t *cell = json_object_get(json_array_get(table->rows, i), column->key);
        if (cell && !json_is_null(cell) && (!json_is_string(cell) || json_string_length(cell)))
            return true;
    }
    return false;
}

void render_bars(const struct section *sparkline, struct buffer *out)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    array_each (value, &sparkline->values) {
        double level = sparkline->top > 0 ? fmin(fmax(*value / sparkline->top, 0), 1) : 0;
        buffer_add_text(out, isnan(*value) ? " " : bars[(int)round(level * 7)]);
    }
}

static void add_csv_cell(struct buffer *out, const json_t *cell)
{
    if (json_is_number(cell)) {
        buffer_add_text(out, plain_number(json_number_value(cell)).text);
    } else if (json_is_string(cell)) {
        escape_csv(out, json_string_value(cell));
    } else if (cell && !json_is_null(cell)) {
        AUTO_FREE char *json = json_to_text(cell, false);
        escape_csv(out, json);
    }
}

static void render_csv(const struct section *table, struct buffer *out)
{
    array_each (column, &table->columns) {
        escape_csv(out, column->key);
        buffer_add_char(out, column == array_last(&table->columns) ? '\n' : ',');
    }
    size_t i;
    const json_t *row;
    json_array_foreach (table->rows, i, row) {
        array_each (column, &table->columns) {
            add_csv_cell(out, json_object_get(row, column->key));
            buffer_add_char(out, column == array_last(&table->columns) ? '\n' : ',');
        }
    }
}

void render(const struct answer *answer, enum format format, const struct style *style,
            struct buffer *out)
{
    if (format == FORMAT_TEXT) {
        render_text(answer, style, out);
    } else if (format == FORMAT_MARKDOWN) {
        render_markdown(answer, out);
    } else if (format == FORMAT_JSON) {
        AUTO_FREE char *json = json_to_text(answer->document, true);
        buffer_add_text(out, json);
        buffer_add_char(out, '\n');
    } else if (answer->main) {
        render_csv(answer->main, out);
    }
}
