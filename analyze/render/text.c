/* An answer for a terminal of 80 columns. */
#include "proc/base/text.h"
#include "analyze/render/render.h"
#include "proc/base/escape.h"

enum { INDENT = 2, GAP = 2, NARROWEST_TEXT = 10 };

struct laid_column {
    const struct answer_column *column;
    text_array cells; /* the heading, and then one for each line */
    size_t width;
};
typedef ARRAY(struct laid_column) layout;

static size_t escaped_width(const char *text)
{
    AUTO_BUFFER struct buffer safe = {0};
    escape_terminal(&safe, text);
    return utf8_width(buffer_text(&safe));
}

static size_t lines_of_row(const struct section *table, const json_t *row)
{
    size_t most = 1;
    array_each (column, &table->columns)
        if (column->kind == CELL_LINES && json_array_size(json_object_get(row, column->key)) > most)
            most = json_array_size(json_object_get(row, column->key));
    return most;
}

static char *line_of_cell(const struct answer_column *column, const json_t *row, size_t line)
{
    const json_t *lines = json_object_get(row, column->key);
    if (column->kind == CELL_LINES && line < json_array_size(lines))
        return text_copy(json_as_text(json_array_get(lines, line)));
    return line ? text_copy("") : render_cell(column, row);
}

static void lay_out(const struct section *table, size_t rows, layout *columns)
{
    array_each (column, &table->columns) {
        if (!render_shows(table, column, rows))
            continue;
        struct laid_column *laid = array_push(columns);
        laid->column = column;
        *array_push(&laid->cells) = text_copy(column->heading);
        for (size_t i = 0; i < rows; i++) {
            const json_t *row = json_array_get(table->rows, i);
            for (size_t line = 0, lines = lines_of_row(table, row); line < lines; line++)
                *array_push(&laid->cells) = line_of_cell(column, row, line);
        }
        array_each (cell, &laid->cells) {
            size_t width = escaped_width(*cell);
            if (width > TEXT_COLUMNS && column->kind != CELL_LABEL && column->kind != CELL_LINES)
                width = TEXT_COLUMNS;
            if (width > laid->width)
                laid->width = width;
        }
    }
}

/* Narrows the widest text until the table fits; failing that, drops columns from the right. */
static size_t fit(layout *columns)
{
    for (size_t count = columns->count;;) {
        size_t total = INDENT;
        struct laid_column *widest = NULL;
        for (struct laid_column *laid = columns->items; laid < columns->items + count; laid++) {
            total += laid->width + GAP;
            if (laid->column->kind == CELL_TEXT &&
                laid->width > (widest ? widest->width : NARROWEST_TEXT))
                widest = laid;
        }
        if (total <= TEXT_COLUMNS + GAP || count == 1)
            return count;
        if (widest)
            widest->width--;
        else
            count--;
    }
}

static void add_row(const layout *columns, size_t count, size_t row, struct buffer *out)
{
    size_t pending = INDENT;
    for (const struct laid_column *laid = columns->items; laid < columns->items + count; laid++) {
        AUTO_BUFFER struct buffer cell = {0};
        style_clip(&cell, laid->cells.items[row], laid->width);
        size_t padding = laid->width - utf8_width(buffer_text(&cell));
        bool right = render_aligns_right(laid->column);
        if (right)
            pending += padding;
        if (cell.length) {
            buffer_format(out, "%*s%s", (int)pending, "", cell.data);
            pending = 0;
        }
        pending += GAP + (right ? 0 : padding);
    }
}

static void add_heading(const char *text, size_t width, const struct style *style,
                        struct buffer *out)
{
    if (!*text)
        return;
    buffer_add_text(out, style->bold);
    style_clip(out, text, width);
    buffer_format(out, "%s\n", style->reset);
}

static void add_block(const layout *columns, size_t count, const struct style *style,
                      struct buffer *out)
{
    for (size_t row = 0; count && row < columns->items[0].cells.count; row++) {
        buffer_add_text(out, row ? "" : style->dim);
        add_row(columns, count, row, out);
        buffer_format(out, "%s\n", row ? "" : style->reset);
    }
}

static size_t count_labels(const layout *columns)
{
    size_t count = 0;
    while (count < columns->count && columns->items[count].column->kind == CELL_LABEL)
        count++;
    return count;
}

/* The columns that do not fit go on in further blocks, each behind the labels again. Labels that
 * leave little room make the lines longer instead. */
static void add_blocks(const layout *columns, const struct style *style, struct buffer *out)
{
    enum { LEAST_ROOM = 30 };
    layout block = {0};
    size_t labels = count_labels(columns), taken = INDENT;
    for (size_t i = 0; i < labels; i++) {
        *array_push(&block) = columns->items[i];
        taken += columns->items[i].width + GAP;
    }
    size_t room = taken + LEAST_ROOM > TEXT_COLUMNS ? TEXT_COLUMNS : TEXT_COLUMNS - taken, used = 0;
    for (size_t i = labels; i < columns->count; i++) {
        if (used && used + columns->items[i].width > room) {
            add_block(&block, block.count, style, out);
            buffer_add_char(out, '\n');
            block.count = labels;
            used = 0;
        }
        *array_push(&block) = columns->items[i];
        used += columns->items[i].width + GAP;
    }
    add_block(&block, block.count, style, out);
    array_free(&block);
}

static void add_table(const struct section *table, const struct style *style, struct buffer *out)
{
    size_t all = json_array_size(table->rows), rows = render_row_count(table);
    layout columns = {0};
    lay_out(table, rows, &columns);
    bool is_labelled = count_labels(&columns) > 0;
    if (is_labelled)
        add_blocks(&columns, style, out);
    else if (columns.count)
        add_block(&columns, fit(&columns), style, out);
    if (rows < all && (is_labelled || !*table->label))
        buffer_format(out, "  %s(%zu more; --top 0 shows all)%s\n", style->dim, all - rows,
                      style->reset);
    array_each (laid, &columns)
        text_array_free(&laid->cells);
    array_free(&columns);
}

static void add_lines(const struct section *section, struct buffer *out)
{
    size_t i;
    const json_t *line;
    json_array_foreach (section->rows, i, line) {
        buffer_add_text(out, *json_as_text(line) && !section->is_flush ? "  " : "");
        style_clip(out, json_as_text(line), TEXT_COLUMNS - INDENT);
        buffer_add_char(out, '\n');
    }
}

static void add_section(const struct section *section, const struct style *style,
                        struct buffer *out)
{
    switch (section->kind) {
    case SECTION_TITLE:
        add_heading(section->text, TEXT_COLUMNS, style, out);
        break;
    case SECTION_FIELD:
        style_field(out, style, section->label, section->text);
        break;
    case SECTION_PARAGRAPH:
        style_wrap(out, section->text, 0);
        break;
    case SECTION_SPARKLINE:
        buffer_format(out, "  %-8s %s", section->label, style->accent);
        render_bars(section, out);
        buffer_format(out, "%s%s%s\n", style->reset, section->values.count ? " " : "",
                      section->text);
        break;
    case SECTION_LINES:
        add_heading(section->label, TEXT_COLUMNS, style, out);
        add_lines(section, out);
        break;
    case SECTION_TABLE:
        add_heading(section->label, section->label_is_whole ? SIZE_MAX : TEXT_COLUMNS, style, out);
        add_table(section, style, out);
        break;
    }
}

static bool continues(const struct section *previous, const struct section *section)
{
    if (section->kind == SECTION_FIELD)
        return previous->kind == SECTION_FIELD || previous->kind == SECTION_TITLE;
    return section->kind == SECTION_SPARKLINE && previous->kind == SECTION_SPARKLINE;
}

void render_text(const struct answer *answer, const struct style *style, struct buffer *out)
{
    const struct section *previous = NULL;
    array_each (item, &answer->sections) {
        const struct section *section = *item;
        if (section->hidden || (section->rows && !json_array_size(section->rows)))
            continue;
        if (previous && !continues(previous, section))
            buffer_add_char(out, '\n');
        add_section(section, style, out);
        previous = section;
    }
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(answer->document, "warnings"), i, warning) {
        buffer_add_text(out, previous && !i ? "\n" : "");
        style_field(out, style, "Warning", json_text_at(warning, "message"));
    }
}
