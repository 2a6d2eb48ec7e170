/* Laying out text for a terminal of 80 columns. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "proc/base/buffer.h"

enum { TEXT_COLUMNS = 80 };

/* Escape sequences, all empty where colour is not wanted. */
struct style {
    const char *bold, *dim, *accent, *warning, *reset;
};

/* Coloured only on a terminal, and not under NO_COLOR or TERM=dumb. */
struct style style_for(FILE *stream);

/* Appends foreign text, escaped, and shortened in its middle if it is wider than `width`. */
void style_clip(struct buffer *out, const char *text, size_t width);
/* Appends foreign text, escaped, and a newline. The cursor stands at column `indent`, and so does
 * each further line. Words are never broken, so that a long path can be copied. */
void style_wrap(struct buffer *out, const char *text, size_t indent);
/* "  Label    text", wrapped. */
void style_field(struct buffer *out, const struct style *style, const char *label,
                 const char *text);
