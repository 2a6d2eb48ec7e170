/* Keeps foreign text as text in each kind of output. Every function appends valid UTF-8, in which
 * a byte that was not reads \xNN. */
#pragma once

#include "proc/base/buffer.h"

void escape_utf8(struct buffer *out, const char *text);
/* Also spells out control characters and those that reverse the direction of writing. */
void escape_terminal(struct buffer *out, const char *text);
/* For element content and quoted attributes of HTML, SVG and XML. */
void escape_markup(struct buffer *out, const char *text);
/* One field, quoted where needed, that no spreadsheet takes for a formula. */
void escape_csv(struct buffer *out, const char *text);
void escape_markdown(struct buffer *out, const char *text);
/* One word of a POSIX shell. */
void escape_shell(struct buffer *out, const char *text);

/* The columns that valid UTF-8 takes in a terminal. */
size_t utf8_width(const char *text);
/* The length in bytes of the longest start of valid UTF-8 that fits in `width` columns. */
size_t utf8_fit(const char *text, size_t width);
