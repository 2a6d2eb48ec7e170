/* A matrix whose cells lie one above another, with their values along the horizontal axis. That
 * leaves room for whole labels, however long they are. */
#pragma once

#include "analyze/chart/panels.h"

struct rows {
    struct panels panels;
    const char *metric;
    bool from_zero;
    double cell_height, right_margin;
    /* `y` is the cell's middle. */
    void (*draw)(const struct chart *chart, const struct rows *rows, const struct matrix_cell *cell,
                 double y);
};

enum { BAR_HEIGHT = 15, BAR_VALUE_WIDTH = 76 };

struct figure *rows_draw(const struct rows *rows);
/* A bar from zero, with its value after it. */
void rows_draw_bar(const struct chart *chart, const char *classes, const char *name, double value,
                   double y);
