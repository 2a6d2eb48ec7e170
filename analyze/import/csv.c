#include "analyze/import/csv.h"

#include "proc/base/buffer.h"
#include "proc/base/text.h"

static void read_quoted(struct csv *csv, struct buffer *cell)
{
    for (csv->at++; *csv->at && (*csv->at != '"' || *++csv->at == '"'); csv->at++) {
        csv->lines_read += *csv->at == '\n';
        buffer_add_char(cell, *csv->at);
    }
    csv->unclosed = !*csv->at;
}

static char *trimmed(char *text)
{
    for (size_t before = 0; before != strlen(text);) {
        before = strlen(text);
        text = text_trim(text) + (text_after(text_trim(text), "\u00a0") ? 2 : 0);
        if (text_ends_with(text, "\u00a0"))
            text[strlen(text) - 2] = '\0';
    }
    return text;
}

size_t csv_next(struct csv *csv, text_array *cells)
{
    text_array_free(cells);
    csv->line = ++csv->lines_read;
    for (bool more = *csv->at; more; csv->at += *csv->at != '\0') {
        AUTO_BUFFER struct buffer cell = {0};
        csv->at += strspn(csv->at, " ");
        /* ="007" is how a spreadsheet is made to keep text as it is. */
        csv->at += text_after(csv->at, "=\"") != NULL;
        if (*csv->at == '"')
            read_quoted(csv, &cell);
        size_t length = strcspn(csv->at, (char[]){csv->delimiter, '\n', '\0'});
        buffer_append(&cell, csv->at, length);
        csv->at += length;
        more = *csv->at == csv->delimiter;
        *array_push(cells) = text_copy(trimmed(cell.data));
    }
    size_t count = cells->count;
    while (cells->count && !**array_last(cells))
        free(cells->items[--cells->count]);
    return count;
}
