/* The room that foreign text takes in a figure. The font is the viewer's, so it is an estimate, for
 * the widest of the usual ones. Text is measured and returned as escape_terminal spells it. */
#pragma once

#include "proc/base/array.h"

double letters_width(const char *text, const char *classes);
/* Shortened in its middle to fit; allocated. */
char *letters_clip(const char *text, const char *classes, double room);
/* Appends at least one line. Lines end after a space or a separator where they can. */
void letters_wrap(const char *text, const char *classes, double room, text_array *lines);
