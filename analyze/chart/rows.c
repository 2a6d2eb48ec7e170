#include "analyze/chart/rows.h"

#include <math.h>

#include "analyze/figure/letters.h"
#include "proc/base/text.h"

enum { WIDEST_LABEL = 230, NARROWEST_PLOT = 220, ROW_GAP = 10, LABEL_GAP = 8 };

struct layout {
    const struct rows *rows;
    double label_width, width;
};

struct row {
    const struct matrix_cell *first, *end;
    const char *label;
    double label_height, cells_height, height;
};

static struct row row_from(const struct layout *layout, const struct panel *panel,
                           const struct matrix_cell *first)
{
    struct row row = {first, first, layout->rows->panels.matrix->rows.texts.items[first->row]};
    while (row.end < panel->end && row.end->row == first->row)
        row.end++;
    AUTO_TEXTS text_array lines = {0};
    letters_wrap(row.label, "", layout->label_width, &lines);
    row.label_height = (double)lines.count * LINE_HEIGHT;
    row.cells_height = (double)(row.end - first) * layout->rows->cell_height;
    row.height = fmax(row.label_height, row.cells_height) + ROW_GAP;
    return row;
}

static struct axis axis_of(const struct rows *rows, const struct panel *panel)
{
    if (rows->from_zero)
        return metric_axis(rows->metric, fmin(0, panel->low), fmax(0, panel->high));
    double margin = 0.04 * (panel->high - panel->low) + 0.001 * fabs(panel->high);
    return metric_axis(rows->metric,
                       panel->low >= 0 ? fmax(0, panel->low - margin) : panel->low - margin,
                       panel->high + margin);
}

static void draw_rows(struct figure *figure, const struct panel *panel, const void *context)
{
    const struct layout *layout = context;
    const struct rows *rows = layout->rows;
    AUTO_FREE ARRAY(struct row) list = {0};
    struct chart chart = {figure,
                          axis_of(rows, panel),
                          .left =
                              panel->corner.x + 2 * FIGURE_MARGIN + layout->label_width + LABEL_GAP,
                          .right = panel->corner.x + layout->width - rows->right_margin,
                          .top = panel->corner.y,
                          .bottom = panel->corner.y};
    for (const struct matrix_cell *cell = panel->first; cell < panel->end;) {
        struct row row = row_from(layout, panel, cell);
        *array_push(&list) = row;
        chart.bottom += row.height;
        cell = row.end;
    }
    chart_draw_x(&chart);
    double top = chart.top;
    array_each (row, &list) {
        double middle = top + row->height / 2,
               y = middle - (row->cells_height - rows->cell_height) / 2;
        figure_paragraph(
            figure, "label end", row->label,
            (struct point){chart.left - LABEL_GAP, middle - row->label_height / 2 + 12},
            layout->label_width);
        for (const struct matrix_cell *cell = row->first; cell < row->end; cell++) {
            rows->draw(&chart, rows, cell, y);
            y += rows->cell_height;
        }
        top += row->height;
    }
}

struct figure *rows_draw(const struct rows *rows)
{
    struct layout layout = {rows};
    array_each (label, &rows->panels.matrix->rows.texts)
        layout.label_width =
            fmin(fmax(layout.label_width, letters_width(*label, "")), WIDEST_LABEL);
    layout.width = fmax(CHART_WIDTH, 2 * FIGURE_MARGIN + layout.label_width + LABEL_GAP +
                                         NARROWEST_PLOT + rows->right_margin);
    return panels_draw(&rows->panels, layout.width, draw_rows, &layout);
}

void rows_draw_bar(const struct chart *chart, const char *classes, const char *name, double value,
                   double y)
{
    struct short_text amount = human(chart->x.unit, value);
    AUTO_FREE char *tooltip = text_format("%s: %s", name, amount.text);
    double from = chart_x(chart, fmin(value, 0)), to = chart_x(chart, fmax(value, 0));
    if (!isnan(value))
        figure_box(chart->figure, classes, tooltip,
                   (struct point){from, y - BAR_HEIGHT / 2.0 + 0.5}, to - from, BAR_HEIGHT - 1);
    figure_text(chart->figure, "value", amount.text, (struct point){to + 5, y + 4}, INFINITY);
}
