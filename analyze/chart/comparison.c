#include <math.h>

#include "analyze/chart/charts.h"
#include "analyze/chart/rows.h"
#include "analyze/figure/letters.h"
#include "proc/base/text.h"

enum { CHANGE_WIDTH = 140 };
static const char *const side_names[SIDES] = {"baseline", "current"};
static const char *const side_keys[SIDES] = {"base", "new"};
static const char *const side_colours[SIDES] = {"baseline", "c0"};

static void draw_change(const struct chart *chart, const json_t *row, double y)
{
    enum { RATIO_WIDTH = 54 };
    double ratio = 1 + json_number_at(row, "change_percent") / 100,
           x = chart->right + BAR_VALUE_WIDTH;
    const char *verdict = json_text_at(row, "verdict");
    struct short_text classes = text_in_list(verdict, "better worse")
                                    ? short_text_format("strong %s", verdict)
                                    : short_text_format("verdict");
    struct short_text times = ratio >= 0.1 && ratio < 10 ? short_text_format("×%.2f", ratio)
                                                         : short_text_format("×%.3g", ratio);
    if (isfinite(ratio))
        figure_text(chart->figure, classes.text, times.text, (struct point){x, y - 3}, INFINITY);
    double after = fmax(RATIO_WIDTH, letters_width(times.text, classes.text) + 6);
    figure_text(chart->figure, classes.text, verdict, (struct point){x + after, y - 3}, INFINITY);
    if (*json_text_at(row, "interval"))
        figure_text(chart->figure, "tick", json_text_at(row, "interval"), (struct point){x, y + 12},
                    INFINITY);
}

static void draw_cell(const struct chart *chart, const struct rows *rows,
                      const struct matrix_cell *cell, double y)
{
    AUTO_FREE char *place = matrix_describe(rows->panels.matrix, cell);
    for (int side = BASE; side < SIDES; side++) {
        AUTO_FREE char *name = text_format("%s%s%s", place, *place ? ", " : "", side_names[side]);
        rows_draw_bar(chart, short_text_format("bar %s", side_colours[side]).text, name,
                      json_number_at(cell->subject, side_keys[side]),
                      y + (side - 0.5) * BAR_HEIGHT);
    }
    draw_change(chart, cell->subject, y);
}

static void add_cell(struct matrix *matrix, const json_t *row)
{
    json_t *settings = json_object(), *value;
    const char *field;
    json_object_foreach (json_object_get(row, "cell"), field, value)
        json_object_set(settings, matrix_key(field), value);
    double base = json_number_at(row, "base"), new = json_number_at(row, "new");
    matrix_add(matrix, settings, row, fmin(base, new), fmax(base, new));
}

struct figure *chart_comparison(const struct request *request, const json_t *comparison,
                                const char *metric)
{
    AUTO_MATRIX struct matrix matrix = {0};
    size_t i, unpaired = json_array_size(json_object_get(comparison, "unpaired"));
    const json_t *row;
    json_array_foreach (json_object_get(comparison, "rows"), i, row)
        if (text_equal(json_text_at(row, "metric"), metric))
            add_cell(&matrix, row);
    matrix_arrange(&matrix, request->panel, NULL, request->by);

    AUTO_TEXTS text_array legend = {0};
    for (int side = BASE; side < SIDES; side++)
        *array_push(&legend) = request->anonymize ? text_copy(side_names[side])
                                                  : text_format("%s: %s", side_names[side],
                                                                request->operands.items[side]);
    AUTO_BUFFER struct buffer caption = {0};
    buffer_format(&caption,
                  "Bars are the %s of the runs. After them: the change as a factor, the verdict, "
                  "and its 95%% interval.",
                  request->aggregate ? request->aggregate : "median");
    if (unpaired)
        buffer_format(&caption, " Left out: %zu cell%s with runs on one side only.", unpaired,
                      text_plural((double)unpaired));
    AUTO_FREE char *title = text_format("Baseline and current %s", metric_words(metric));
    return rows_draw(&(struct rows){{&matrix, title, caption.data, &legend, side_colours},
                                    metric,
                                    .from_zero = true,
                                    .cell_height = SIDES * BAR_HEIGHT,
                                    .right_margin = BAR_VALUE_WIDTH + CHANGE_WIDTH,
                                    .draw = draw_cell});
}
