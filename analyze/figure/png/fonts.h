/* The machine's fonts. Each letter is drawn in the first of them that has it. */
#pragma once

#include <cairo.h>
#include <fontconfig/fontconfig.h>
#include <stdbool.h>

struct fonts {
    FcFontSet *plain, *bold; /* the best first */
};

/* False if none has Latin letters. Either way, fonts_deinit must follow. */
bool fonts_init(struct fonts *fonts);
/* After every cairo object is gone. */
void fonts_deinit(struct fonts *fonts);
/* Adds the outline of UTF-8 text to the path, from the current point, and moves that to its end.
 * False if no font has one of its letters. */
bool fonts_trace(const FcFontSet *fonts, cairo_t *cairo, const char *text);
