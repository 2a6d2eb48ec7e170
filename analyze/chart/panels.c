#include "analyze/chart/panels.h"

#include <math.h>

#include "proc/base/text.h"

/* Panels share a scale unless that would leave one with under a third of its axis. */
enum { COLUMNS = 2, WIDEST_SHARED_RATIO = 3 };

typedef ARRAY(struct panel) panel_list;

static void find_panels(const struct matrix *matrix, panel_list *out)
{
    array_each (cell, &matrix->cells) {
        if (out->count == cell->panel)
            *array_push(out) = (struct panel){cell, cell, NAN, NAN};
        struct panel *panel = array_last(out);
        panel->end = cell + 1;
        panel->low = fmin(panel->low, cell->low);
        panel->high = fmax(panel->high, cell->high);
    }
}

static bool share_scale(panel_list *list)
{
    double low = NAN, high = NAN;
    array_each (panel, list) {
        low = fmin(low, panel->low);
        high = fmax(high, panel->high);
    }
    array_each (panel, list)
        if (fabs(panel->high) * WIDEST_SHARED_RATIO < fabs(high))
            return false;
    array_each (panel, list) {
        panel->low = low;
        panel->high = high;
    }
    return true;
}

struct figure *panels_draw(const struct panels *panels, double width, draw_panel *draw,
                           const void *context)
{
    const struct matrix *matrix = panels->matrix;
    AUTO_FREE panel_list list = {0};
    find_panels(matrix, &list);
    AUTO_FREE char *title =
        text_format("%s%s%s", panels->title, *matrix->shared ? ": " : "", matrix->shared);
    struct figure *figure = figure_create(title, width * (list.count > 1 ? COLUMNS : 1));
    if (panels->caption)
        figure_caption(figure, "tick", panels->caption);
    if (!share_scale(&list))
        figure_caption(figure, "tick", "Each panel has a scale of its own.");
    if (matrix->left_out)
        figure_caption(figure, "strong worse",
                       short_text_format("Only the first %zu of %zu cells are drawn.",
                                         matrix->cells.count,
                                         matrix->cells.count + matrix->left_out)
                           .text);
    if (panels->legend)
        chart_legend(figure, panels->legend, panels->legend_classes);
    double top = 0;
    for (size_t i = 0; i < list.count; i++) {
        struct panel *panel = &list.items[i];
        if (i % COLUMNS == 0)
            top = figure->height + 6;
        panel->corner = (struct point){(double)(i % COLUMNS) * width, top};
        if (list.count > 1)
            panel->corner.y +=
                4 + figure_paragraph(figure, "heading panel", matrix->panels.texts.items[i],
                                     (struct point){panel->corner.x + FIGURE_MARGIN, top + 12},
                                     width - 2 * FIGURE_MARGIN);
        draw(figure, panel, context);
    }
    return figure;
}
