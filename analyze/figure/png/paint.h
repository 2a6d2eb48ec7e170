/* Paints a figure as PNG, with cairo. This folder is a library of its own, which is loaded only for
 * a PNG, because cairo brings twenty others. It calls nothing in the program. */
#pragma once

#include "analyze/figure/figure.h"

struct painting {
    struct buffer *out;
    void (*append)(struct buffer *out, const void *bytes, size_t length);
    /* How it went: */
    bool lacks_fonts;
    const char *failure;           /* or NULL */
    const char *text_without_font; /* one of the figure's, or NULL */
};

__attribute__((visibility("default"))) void runprof_paint_png(const struct figure *figure,
                                                              struct painting *painting);
