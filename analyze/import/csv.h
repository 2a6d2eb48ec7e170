/* Splits delimited text into rows of trimmed cells, as RFC 4180 quotes them. */
#pragma once

#include "proc/base/array.h"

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
