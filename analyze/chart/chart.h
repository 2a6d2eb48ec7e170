/* Draws a chart as SVG, styled by page/chart.css. Every mark's tooltip gives its values. */
#pragma once

#include <stdbool.h>

#include "proc/base/array.h"
#include "proc/base/buffer.h"
#include "proc/base/units.h"

enum { CHART_COLOURS = 6 };

struct axis {
    const char *title;
    enum unit unit;
    double low, high; /* for categories: 0 and their number */
    enum { AXIS_LINEAR, AXIS_LOGARITHMIC, AXIS_DATES, AXIS_CATEGORIES } kind;
    const text_array *categories;
};

struct chart {
    struct buffer *out;
    bool standalone; /* a file of its own, with its style inside */
    struct axis x, y;
    double left, right, top, bottom; /* of the plot, in pixels */
};

/* `x`, `y`, `out` and `standalone` must be set. A legend of one entry is left out. */
void chart_begin(struct chart *chart, const char *title, const text_array *legend);
void chart_end(struct chart *chart);
/* In pixels, and never outside the plot. */
double chart_x(const struct chart *chart, double value);
double chart_y(const struct chart *chart, double value);

/* An element with the attributes given, and a tooltip unless that is NULL. */
PRINTF(4)
void chart_mark(struct chart *chart, const char *element, const char *tooltip,
                const char *attributes, ...);
void chart_text(struct chart *chart, double x, double y, const char *class, const char *text,
                size_t width);
/* Adds a point to the text of a polyline or polygon. */
void chart_point(const struct chart *chart, struct buffer *points, double x, double y);

/* The start of any of our SVG. */
void svg_begin(struct buffer *out, bool standalone, double width, double height, const char *title);
