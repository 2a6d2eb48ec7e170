/* An answer for a pull request or an issue. */
#include "analyze/render/markdown_text.h"
#include "analyze/render/render.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"

static void add_line(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add_text(out, before);
    markdown_add_text(out, text);
    buffer_add_text(out, after);
}

static void add_table(const struct section *table, struct buffer *out)
{
    size_t rows = render_row_count(table);
    ARRAY(struct answer_column) shown = {0};
    array_each (column, &table->columns)
        if (render_shows(table, column, rows))
            *array_push(&shown) = *column;
    array_each (column, &shown)
        add_line(out, "| ", column->heading, " ");
    buffer_add_text(out, "|\n");
    array_each (column, &shown)
        buffer_add_text(out, render_aligns_right(column) ? "| ---: " : "| --- ");
    buffer_add_text(out, "|\n");
    for (size_t i = 0; i < rows; i++) {
        array_each (column, &shown) {
            AUTO_FREE char *cell = render_cell(column, json_array_get(table->rows, i));
            add_line(out, "| ", cell, " ");
        }
        buffer_add_text(out, "|\n");
    }
    if (rows < json_array_size(table->rows))
        buffer_format(out, "\nAnd %zu more.\n", json_array_size(table->rows) - rows);
    array_free(&shown);
}

/* Indented rather than fenced, so that no text can end the block. */
static void add_lines(const struct section *section, struct buffer *out)
{
    size_t i;
    const json_t *line;
    json_array_foreach (section->rows, i, line) {
        buffer_add_text(out, "    ");
        escape_terminal(out, json_as_text(line));
        buffer_add_char(out, '\n');
    }
}

static void add_section(const struct section *section, struct buffer *out)
{
    if (section->rows && *section->label)
        add_line(out, "#### ", section->label, "\n\n");
    if (section->kind == SECTION_TABLE) {
        add_table(section, out);
    } else if (section->kind == SECTION_LINES) {
        add_lines(section, out);
    } else if (section->kind == SECTION_FIELD) {
        add_line(out, "- **", section->label, ":** ");
        if (text_equal(section->label, "Finding"))
            markdown_add_quoting(out, section->text);
        else
            markdown_add_text(out, section->text);
        buffer_add_char(out, '\n');
    } else if (section->kind == SECTION_SPARKLINE) {
        buffer_format(out, "    %-8s ", section->label);
        render_bars(section, out);
        buffer_format(out, "%s%s\n", section->values.count ? " " : "", section->text);
    } else if (section->kind == SECTION_TITLE) {
        add_line(out, "### ", section->text, "\n");
    } else {
        markdown_add_paragraph(out, section->text);
        buffer_add_char(out, '\n');
    }
}

void render_markdown(const struct answer *answer, struct buffer *out)
{
    const struct section *previous = NULL;
    array_each (item, &answer->sections) {
        const struct section *section = *item;
        if (section->hidden || (section->rows && !json_array_size(section->rows)))
            continue;
        bool listed = section->kind == SECTION_FIELD || section->kind == SECTION_SPARKLINE;
        if (previous && !(listed && previous->kind == section->kind))
            buffer_add_char(out, '\n');
        /* An indented block straight after a list would belong to its last item. */
        if (previous && previous->kind == SECTION_FIELD &&
            (section->kind == SECTION_SPARKLINE ||
             (section->kind == SECTION_LINES && !*section->label)))
            buffer_add_text(out, "<!-- -->\n\n");
        add_section(section, out);
        previous = section;
    }
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(answer->document, "warnings"), i, warning)
        add_line(out, "\n> **Warning:** ", json_text_at(warning, "message"), "\n");
}
