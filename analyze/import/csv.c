#include "analyze/import/csv.h"

#include "proc/base/buffer.h"
#include "proc/base/text.h"

#define NO_BREAK_SPACE "\u00a0"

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
