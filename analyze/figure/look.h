/* What each class of mark looks like. SVG files, PNG files and the page's style all come from it.
 */
#pragma once

#include <stdbool.h>

#include "proc/base/buffer.h"

enum { NO_PAINT = -1, PAPER_RGB = 0xffffff, DASH = 4, DASH_GAP = 3 };
enum anchor { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END };

/* The layout leaves room for the first, which is the widest. */
#define LOOK_FONTS "DejaVu Sans,Liberation Sans,Helvetica,Arial,Noto Sans,Ubuntu,sans-serif"

/* On white paper. The stroke of a text is a halo, and lies behind it. */
struct look {
    int fill_rgb, stroke_rgb; /* or NO_PAINT */
    double stroke_width, opacity, font_size;
    bool dashed, bold;
    enum anchor anchor;
};

/* `classes` are separated by spaces. */
struct look look_of(const char *classes);
/* Every class as CSS, for a light and a dark page. */
void look_css(struct buffer *out);
const char *anchor_name(enum anchor anchor);
