#include <math.h>

#include "analyze/chart/charts.h"
#include "analyze/chart/panels.h"
#include "analyze/history/scale.h"
#include "proc/base/text.h"

/* Each colour, solid and then dashed. */
enum { MOST_CURVES = 2 * CHART_COLOURS };

struct scaling {
    const struct matrix *matrix;
    const char *metric, *key;
    struct axis x;
};

static double setting_of(const struct matrix_cell *cell, const char *key)
{
    const struct group *group = cell->subject;
    return scale_setting(group->runs.items[0], key);
}

static int by_x(const void *first, const void *second)
{
    const struct point *a = first, *b = second;
    return (a->x > b->x) - (a->x < b->x);
}

static void draw_curve(const struct chart *chart, const struct scaling *scaling,
                       const struct panel *panel, size_t row)
{
    AUTO_POINTS point_array points = {0};
    for (const struct matrix_cell *cell = panel->first; cell < panel->end; cell++) {
        if (cell->row != row || isnan(cell->high))
            continue;
        AUTO_FREE char *name = matrix_describe(scaling->matrix, cell);
        AUTO_FREE char *tooltip =
            text_format("%s: %s", name, human(chart->y.unit, cell->high).text);
        *array_push(&points) = chart_point(chart, setting_of(cell, scaling->key), cell->high);
        figure_circle(chart->figure, series_classes("point", row).text, tooltip,
                      *array_last(&points), 4);
    }
    array_sort(&points, by_x);
    if (points.count > 1)
        figure_path(chart->figure, series_classes("line", row).text, NULL, &points);
}

static void draw_curves(struct figure *figure, const struct panel *panel, const void *context)
{
    const struct scaling *scaling = context;
    struct chart chart = {figure, scaling->x,
                          metric_axis(scaling->metric, panel->low - 0.1 * fabs(panel->low),
                                      panel->high + 0.1 * fabs(panel->high))};
    chart.y.kind = panel->low > 0 ? AXIS_LOGARITHMIC : AXIS_LINEAR;
    chart_place(&chart, panel->corner);
    for (size_t row = 0; row < MOST_CURVES; row++)
        draw_curve(&chart, scaling, panel, row);
}

struct figure *chart_scaling(const entry_list *runs, const char *metric, const char *key,
                             const char *panel)
{
    AUTO_MATRIX struct matrix matrix = {0};
    AUTO_FREE char *fields = matrix_fields(runs, key, panel);
    matrix_add_runs(&matrix, runs, fields, metric, 0.5, 0.5);
    matrix_arrange(&matrix, panel, matrix_key(key), NULL);
    struct scaling scaling = {&matrix, metric, key, {key, UNIT_NONE, NAN, NAN, AXIS_LOGARITHMIC}};
    bool all_positive = true;
    array_each (cell, &matrix.cells) {
        scaling.x.low = fmin(scaling.x.low, setting_of(cell, key) / 1.1);
        scaling.x.high = fmax(scaling.x.high, setting_of(cell, key) * 1.1);
        if (cell->low <= 0)
            all_positive = false;
    }
    AUTO_FREE char *title = text_format("Scaling of %s with %s%s", metric_words(metric), key,
                                        all_positive ? " (both axes logarithmic)" : "");
    text_array legend = matrix.rows.texts;
    struct short_text cut =
        short_text_format("Only the first %d of %zu curves are drawn.", MOST_CURVES, legend.count);
    const char *caption = legend.count > MOST_CURVES ? cut.text : NULL;
    legend.count = caption ? MOST_CURVES : legend.count;
    return panels_draw(&(struct panels){&matrix, title, caption, &legend}, CHART_WIDTH, draw_curves,
                       &scaling);
}
