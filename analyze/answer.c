#include "analyze/answer.h"

#include <math.h>

#include "proc/base/buffer.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

/* The text that the variable arguments after `format` make. */
#define FORMATTED(format)                           \
    ({                                              \
        struct buffer text_ = {0};                  \
        va_list arguments_;                         \
        va_start(arguments_, format);               \
        buffer_vformat(&text_, format, arguments_); \
        va_end(arguments_);                         \
        buffer_take(&text_);                        \
    })

void answer_init(struct answer *answer)
{
    *answer = (struct answer){.document = json_pack("{s:[],s:[]}", "rows", "warnings")};
}

void answer_deinit(struct answer *answer)
{
    array_each (item, &answer->sections) {
        struct section *section = *item;
        free(section->label);
        free(section->text);
        array_free(&section->values);
        array_free(&section->columns);
        json_decref(section->rows);
        free(section);
    }
    array_free(&answer->sections);
    json_decref(answer->document);
    buffer_deinit(&answer->file);
    names_deinit(&answer->texts);
    free(answer->ask_again_of);
}

static struct section *add(struct answer *answer, enum section_kind kind, const char *label,
                           char *text)
{
    struct section *section = allocate(1, sizeof *section);
    *section = (struct section){.kind = kind, .label = text_copy(label), .text = text};
    *array_push(&answer->sections) = section;
    return section;
}

void answer_title(struct answer *answer, const char *format, ...)
{
    add(answer, SECTION_TITLE, "", FORMATTED(format));
}

void answer_field(struct answer *answer, const char *label, const char *format, ...)
{
    add(answer, SECTION_FIELD, label, FORMATTED(format));
}

void answer_paragraph(struct answer *answer, const char *format, ...)
{
    add(answer, SECTION_PARAGRAPH, "", FORMATTED(format));
}

void answer_hint(struct answer *answer, const char *format, ...)
{
    add(answer, SECTION_PARAGRAPH, "", FORMATTED(format))->needs_store = true;
}

json_t *answer_lines(struct answer *answer, const char *heading)
{
    struct section *section = add(answer, SECTION_LINES, heading, NULL);
    section->rows = json_array();
    return section->rows;
}

void lines_add(json_t *lines, const char *format, ...)
{
    AUTO_FREE char *line = FORMATTED(format);
    json_array_append_new(lines, json_from_text(line));
}

void answer_sparkline(struct answer *answer, const char *label, const number_array *values,
                      double top, const char *caption)
{
    struct section *section = add(answer, SECTION_SPARKLINE, label, text_copy(caption));
    section->top = top;
    array_each (value, values)
        *array_push(&section->values) = *value;
}

struct section *answer_table(struct answer *answer, const char *key, const char *heading,
                             const struct answer_column *columns, size_t count)
{
    struct section *section = add(answer, SECTION_TABLE, heading, NULL);
    section->rows = key ? json_incref(json_list(answer->document, key)) : json_array();
    for (size_t i = 0; i < count; i++)
        *array_push(&section->columns) = columns[i];
    if (key && text_equal(key, "rows"))
        answer->main = section;
    return section;
}

struct sorted_row {
    json_t *row;
    double value;
    size_t position;
};

static int by_value(const void *left, const void *right)
{
    const struct sorted_row *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->position, b->position);
}

void rows_sort(json_t *rows, const char *key)
{
    ARRAY(struct sorted_row) sorted = {0};
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row)
        *array_push(&sorted) =
            (struct sorted_row){json_incref(row), known_or(json_number_at(row, key), -INFINITY), i};
    array_sort(&sorted, by_value);
    for (i = 0; i < sorted.count; i++)
        json_array_set_new(rows, i, sorted.items[i].row);
    array_free(&sorted);
}

void answer_warn(struct answer *answer, const char *code, const char *format, ...)
{
    AUTO_FREE char *message = FORMATTED(format);
    summary_warn(answer->document, code, "%s", message);
}

void answer_warnings_from(struct answer *answer, const json_t *summary)
{
    json_array_extend(json_list(answer->document, "warnings"),
                      json_object_get(summary, "warnings"));
}
