#include "analyze/chart/charts.h"
#include "analyze/chart/rows.h"
#include "analyze/statistics/summary.h"
#include "proc/base/text.h"

enum { MOST_DOTS = 200, BOX_HEIGHT = 18, RIGHT_MARGIN = 36 };

static void draw_cell(const struct chart *chart, const struct rows *rows,
                      const struct matrix_cell *cell, double y)
{
    AUTO_NUMBERS number_array sorted = {0};
    const struct group *group = cell->subject;
    runs_values(&group->runs, rows->metric, &sorted);
    numbers_sort(&sorted);
    if (!sorted.count)
        return;
    double median = sorted_quantile(&sorted, 0.5),
           from = chart_x(chart, sorted_quantile(&sorted, 0.25));
    struct short_text tooltip =
        short_text_format("median %s of %zu", human(chart->x.unit, median).text, sorted.count);
    figure_box(chart->figure, "faint c0", tooltip.text, (struct point){from, y - BOX_HEIGHT / 2.0},
               chart_x(chart, sorted_quantile(&sorted, 0.75)) - from, BOX_HEIGHT);
    /* Of many runs only some get a dot, but all of the largest do. */
    size_t stride = 1 + sorted.count / MOST_DOTS;
    for (size_t i = 0; i < sorted.count; i += stride) {
        double jitter = (double)(i * 3 % 5) * 2.5;
        figure_circle(chart->figure, "dot c0", human(chart->x.unit, sorted.items[i]).text,
                      (struct point){chart_x(chart, sorted.items[i]), y + jitter - 5}, 3);
        if (i + MOST_DOTS / 10 >= sorted.count)
            stride = 1;
    }
    double x = chart_x(chart, median);
    figure_line(chart->figure, "line c1", tooltip.text, (struct point){x, y - 11},
                (struct point){x, y + 11});
}

struct figure *chart_distribution(const entry_list *runs, const char *metric, const char *fields,
                                  const char *panel)
{
    AUTO_MATRIX struct matrix matrix = {0};
    AUTO_FREE char *title = text_format("Distribution of %s", metric_words(metric));
    bool asked = !text_equal(fields, ALIKE);
    AUTO_FREE char *all_fields =
        asked ? text_format("%s,%s", fields, panel ? panel : "") : matrix_fields(runs, NULL, panel);
    matrix_add_runs(&matrix, runs, all_fields, metric, 0, 1);
    matrix_arrange(&matrix, panel, NULL, asked ? fields : NULL);
    return rows_draw(&(struct rows){
        {&matrix, title,
         "Dots are runs. The box holds the middle half, and the line is the median."},
        metric,
        .cell_height = BOX_HEIGHT,
        .right_margin = RIGHT_MARGIN,
        .draw = draw_cell});
}
