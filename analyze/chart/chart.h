/* A pair of axes in a figure. Every mark's tooltip gives its values. */
#pragma once

#include "analyze/figure/figure.h"

enum { CHART_WIDTH = 560, CHART_COLOURS = 6, AXIS_HEIGHT = 42 };

struct axis {
    const char *title;
    enum unit unit;
    double low, high;
    enum { AXIS_LINEAR, AXIS_LOGARITHMIC, AXIS_DATES } kind;
};

struct chart {
    struct figure *figure;
    struct axis x, y;
    double left, right, top, bottom; /* of the plot, in pixels */
};

/* For a built-in metric, a span or a user's own. */
struct axis metric_axis(const char *metric, double low, double high);
/* The unit of its labels as a heading gives it, such as "minutes". Empty if it has none. */
struct short_text axis_unit_words(const struct axis *axis);

/* Makes a figure of one chart, whose `x` and `y` must be set. `legend` may be NULL. */
void chart_begin(struct chart *chart, const char *title, const text_array *legend);
/* Draws a chart of the usual size from that corner, and makes the figure high enough. */
void chart_place(struct chart *chart, struct point corner);
/* Draws only the horizontal axis, where the caller has set the plot's edges. */
void chart_draw_x(struct chart *chart);

/* In pixels, and never outside the plot. */
double chart_x(const struct chart *chart, double value);
double chart_y(const struct chart *chart, double value);
struct point chart_point(const struct chart *chart, double x, double y);

/* The classes of a mark of that series. After the colours have run out, lines are dashed. */
struct short_text series_classes(const char *form, size_t series);
/* Adds a legend at the foot of the figure so far, unless it has just one entry. `classes` has one
 * for each label, or is NULL for those of the series. */
void chart_legend(struct figure *figure, const text_array *labels, const char *const *classes);
