/* A figure as SVG. */
#pragma once

#include "analyze/figure/figure.h"

/* On the page, look_css styles it. A file has plain attributes instead, since few programs but
 * browsers read style sheets well. */
enum svg_place { SVG_ON_PAGE, SVG_FILE };

void svg_write(const struct figure *figure, enum svg_place place, struct buffer *out);
