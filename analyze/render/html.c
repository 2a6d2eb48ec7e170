/* An answer as part of a page. */
#include "analyze/render/render.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"

enum { MOST_TABLE_BYTES = 250000, LONGEST_UNBROKEN_CELL = 40 };

void html_element(struct buffer *out, const char *tag, const char *text)
{
    buffer_format(out, "<%s>", tag);
    escape_markup(out, text);
    buffer_format(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void html_quoting(struct buffer *out, const char *tag, const char *text)
{
    /* The line may have backticks of its own. */
    const char *first = strchr(text, '`'), *last = strrchr(text, '`');
    buffer_format(out, "<%s>", tag);
    if (first != last) {
        AUTO_FREE char *before = text_slice(text, (size_t)(first - text));
        AUTO_FREE char *source = text_slice(first + 1, (size_t)(last - first - 1));
        escape_markup(out, before);
        html_element(out, "code", source);
        text = last + 1;
    }
    escape_markup(out, text);
    buffer_format(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

static const char *cell_element(const struct answer_column *column, const char *cell)
{
    if (render_aligns_right(column))
        return "td class=\"number\"";
    if (column->kind == CELL_LINES
            ? strstr(cell, "; worse") != NULL
            : text_equal(column->key, "verdict") && text_equal(cell, "worse"))
        return "td class=\"bad\"";
    return strlen(cell) > LONGEST_UNBROKEN_CELL ? "td class=\"long\"" : "td";
}

/* The rows that text leaves out are there too, folded away. */
static void add_table(const struct section *table, struct buffer *out)
{
    size_t all = json_array_size(table->rows), rows = all < HTML_MOST_ROWS ? all : HTML_MOST_ROWS;
    size_t unfolded = render_row_count(table);
    ARRAY(struct answer_column) shown = {0};
    array_each (column, &table->columns)
        if (render_shows(table, column, rows))
            *array_push(&shown) = *column;
    buffer_add_text(out, "<div class=\"scrolls\" tabindex=\"0\"><table><tr>");
    array_each (column, &shown)
        html_element(out, render_aligns_right(column) ? "th class=\"number\"" : "th",
                     column->heading);
    size_t written = 0, start = out->length;
    for (; written < rows && out->length - start < MOST_TABLE_BYTES; written++) {
        buffer_add_text(out, written < unfolded ? "</tr>\n<tr>" : "</tr>\n<tr class=\"more\">");
        array_each (column, &shown) {
            AUTO_FREE char *cell = render_cell(column, json_array_get(table->rows, written));
            html_element(out, cell_element(column, cell), cell);
        }
    }
    buffer_add_text(out, "</tr></table></div>\n");
    if (written < all)
        buffer_format(out, "<p class=\"quiet\">This page holds the first %zu of %zu rows.</p>\n",
                      written, all);
    array_free(&shown);
}

static void add_lines(const json_t *lines, struct buffer *out)
{
    size_t i;
    const json_t *line;
    buffer_add_text(out, "<div class=\"code lines\">");
    json_array_foreach (lines, i, line) {
        html_element(out, "div", json_as_text(line));
        buffer_add_char(out, '\n');
    }
    buffer_add_text(out, "</div>\n");
}

static void add_field(struct buffer *out, const char *label, const char *text)
{
    buffer_format(out, "<dl%s>",
                  text_in_list(label, "Finding Warning") ? " class=\"notable\"" : "");
    html_element(out, "dt", label);
    if (text_in_list(label, "Finding Line"))
        html_quoting(out, "dd", text);
    else
        html_element(out, text_equal(label, "Command") ? "dd class=\"code\"" : "dd", text);
    buffer_add_text(out, "</dl>\n");
}

void render_html(const struct answer *answer, struct buffer *out)
{
    size_t i;
    const json_t *item;
    array_each (pointer, &answer->sections) {
        const struct section *section = *pointer;
        if (section->hidden || section->needs_store ||
            (section->rows && !json_array_size(section->rows)))
            continue;
        if (section->rows && *section->label)
            html_element(out, "h3", section->label);
        if (section->kind == SECTION_TABLE) {
            add_table(section, out);
        } else if (section->kind == SECTION_FIELD) {
            add_field(out, section->label, section->text);
        } else if (section->kind == SECTION_PARAGRAPH) {
            html_element(out, "p class=\"quiet\"", section->text);
        } else if (section->kind == SECTION_LINES) {
            add_lines(section->rows, out);
        }
    }
    json_array_foreach (json_object_get(answer->document, "warnings"), i, item)
        add_field(out, "Warning", json_text_at(item, "message"));
}
