/* Splits delimited text into rows of trimmed cells, as RFC 4180 quotes them. */
#pragma once

#include "proc/base/array.h"
#include "proc/base/buffer.h"
#include "proc/base/error.h"

#define CSV_DELIMITERS ",;\t|"
#define CSV_TOTALS "Total TOTAL total Totals Sum SUM Mean Average"
enum { CSV_TITLE_LIMIT_LINES = 50, CSV_COLUMN_LIMIT = 256 };

struct csv {
    const char *at; /* every line ends in LF */
    char delimiter;
    size_t line; /* on which the last row began */
    size_t lines_read;
    bool unclosed; /* the last row ran to the end inside quotes */
};

/* Replaces `cells` by the next row, without its empty cells at the end. Returns how many it had
 * with them, or 0 at the end of the text. */
size_t csv_next(struct csv *csv, text_array *cells);

/* Whether it starts with #, and is not a spreadsheet's error, such as #DIV/0!. */
bool csv_is_comment(const char *cell);
bool csv_has_digit(const text_array *cells);
/* But for their case. Files that were joined repeat their header. */
bool csv_same_cells(const text_array *a, const text_array *b);
/* Whether the last row, of `count` cells, is whole and as wide as its header. */
MUST_CHECK struct error *csv_check_row(const struct csv *csv, const text_array *cells, size_t count,
                                       size_t width);
NEVER_NULL struct error *csv_second_header(const struct csv *csv);
/* Appends a cell in quotes, and a delimiter. */
void csv_add_cell(struct buffer *out, const char *cell, char delimiter);
