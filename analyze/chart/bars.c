#include "analyze/chart/charts.h"
#include "analyze/chart/rows.h"
#include "proc/base/text.h"

static void draw_cell(const struct chart *chart, const struct rows *rows,
                      const struct matrix_cell *cell, double y)
{
    AUTO_FREE char *name = matrix_describe(rows->panels.matrix, cell);
    rows_draw_bar(chart, series_classes("bar", cell->series).text, name, cell->high, y);
}

struct figure *chart_bars(const entry_list *runs, const char *metric, const char *keys,
                          const char *panel)
{
    AUTO_MATRIX struct matrix matrix = {0};
    AUTO_FREE char *fields = matrix_fields(runs, keys, panel);
    AUTO_FREE char *title = text_format("Median %s by %s", metric_words(metric), keys);
    matrix_add_runs(&matrix, runs, fields, metric, 0.5, 0.5);
    /* The last key's values lie side by side in colours, unless they are all that there is. */
    const char *series = matrix_key(strrchr(keys, ',') ? strrchr(keys, ',') + 1 : keys);
    size_t values = matrix_count_values(&matrix, series);
    bool is_panel = panel && text_equal(matrix_key(panel), series);
    bool coloured =
        values > 1 && values <= CHART_COLOURS && values < matrix.cells.count && !is_panel;
    matrix_arrange(&matrix, panel, coloured ? series : NULL, strchr(keys, ',') ? keys : NULL);
    return rows_draw(&(struct rows){{&matrix, title, .legend = &matrix.series.texts},
                                    metric,
                                    .from_zero = true,
                                    .cell_height = BAR_HEIGHT,
                                    .right_margin = BAR_VALUE_WIDTH,
                                    .draw = draw_cell});
}
