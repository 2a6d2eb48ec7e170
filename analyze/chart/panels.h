/* Lays the panels of an arranged matrix out in a figure. */
#pragma once

#include "analyze/chart/chart.h"
#include "analyze/chart/matrix.h"

/* Some consecutive cells. */
struct panel {
    const struct matrix_cell *first, *end;
    double low, high; /* of its axis of values, before any margin */
    struct point corner;
};

struct panels {
    const struct matrix *matrix;
    const char *title, *caption; /* the caption may be NULL */
    const text_array *legend;
    const char *const *legend_classes; /* as for chart_legend */
};

typedef void draw_panel(struct figure *figure, const struct panel *panel, const void *context);
/* `draw` must make the figure high enough for its panel, which is `width` wide. */
struct figure *panels_draw(const struct panels *panels, double width, draw_panel *draw,
                           const void *context);
