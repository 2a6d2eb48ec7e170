#include "analyze/import/csv.h"

#include "analyze/import/cell_parse.h"
#include "proc/base/text.h"

/* Starts at the opening mark, and stops after the closing one. */
static void read_quoted(struct csv *csv, struct buffer *cell)
{
    for (csv->at++; *csv->at; csv->at++) {
        if (*csv->at == '"') {
            csv->at++;
            bool is_doubled = *csv->at == '"';
            if (!is_doubled)
                break;
        }
        if (*csv->at == '\n')
            csv->lines_read++;
        buffer_add_char(cell, *csv->at);
    }
    csv->unclosed = !*csv->at;
}

static char *trimmed(char *text)
{
    for (;;) {
        text = text_trim(text);
        if (text_after(text, NO_BREAK_SPACE))
            text += strlen(NO_BREAK_SPACE);
        else if (text_ends_with(text, NO_BREAK_SPACE))
            text[strlen(text) - strlen(NO_BREAK_SPACE)] = '\0';
        else
            return text;
    }
}

/* Stops at the delimiter or the end of the line. */
static char *read_cell(struct csv *csv)
{
    AUTO_BUFFER struct buffer cell = {0};
    csv->at += strspn(csv->at, " ");
    /* ="007" is how a spreadsheet is made to keep text as it is. */
    if (text_after(csv->at, "=\""))
        csv->at++;
    if (*csv->at == '"')
        read_quoted(csv, &cell);
    const char ends[] = {csv->delimiter, '\n', '\0'};
    size_t length = strcspn(csv->at, ends);
    buffer_append(&cell, csv->at, length);
    csv->at += length;
    return text_copy(trimmed(cell.data));
}

size_t csv_next(struct csv *csv, text_array *cells)
{
    text_array_free(cells);
    csv->line = ++csv->lines_read;
    bool row_goes_on = *csv->at != '\0';
    while (row_goes_on) {
        *array_push(cells) = read_cell(csv);
        row_goes_on = *csv->at == csv->delimiter;
        if (*csv->at)
            csv->at++;
    }
    size_t count = cells->count;
    while (cells->count && !**array_last(cells))
        free(cells->items[--cells->count]);
    return count;
}

bool csv_is_comment(const char *cell)
{
    return *cell == '#' && !text_in_list(cell, "#DIV/0! #N/A #NAME? #NULL! #NUM! #REF! #VALUE!");
}

bool csv_has_digit(const text_array *cells)
{
    array_each (cell, cells)
        if (strpbrk(*cell, "0123456789"))
            return true;
    return false;
}

bool csv_same_cells(const text_array *a, const text_array *b)
{
    size_t same = 0;
    while (a->count == b->count && same < a->count &&
           strcasecmp(a->items[same], b->items[same]) == 0)
        same++;
    return a->count == b->count && same == a->count;
}

struct error *csv_check_row(const struct csv *csv, const text_array *cells, size_t count,
                            size_t width)
{
    if (csv->unclosed)
        return error_format("line %zu: a quotation mark is never closed", csv->line);
    if (count < width || cells->count > width)
        return error_format("line %zu: %zu cells, where the header has %zu", csv->line, count,
                            width);
    return NULL;
}

struct error *csv_second_header(const struct csv *csv)
{
    return error_format(
        "line %zu: a second header, with other columns; import each part as a file of its own",
        csv->line);
}

void csv_add_cell(struct buffer *out, const char *cell, char delimiter)
{
    buffer_add_char(out, '"');
    for (const char *c = cell; *c; c++) {
        if (*c == '"')
            buffer_add_char(out, '"');
        buffer_add_char(out, *c);
    }
    buffer_format(out, "\"%c", delimiter);
}
