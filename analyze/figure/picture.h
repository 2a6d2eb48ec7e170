/* A figure as a file, in the format that the file's name asks for. */
#pragma once

#include "analyze/answer.h"
#include "analyze/figure/figure.h"

enum picture_format { PICTURE_SVG, PICTURE_PNG };

/* No name, or one without an extension, means SVG. An extension of another format is an error. */
MUST_CHECK struct error *picture_format_of(const char *path, enum picture_format *out);
/* Makes it the answer's file. */
MUST_CHECK struct error *picture_write(const struct figure *figure, enum picture_format format,
                                       struct answer *answer);
