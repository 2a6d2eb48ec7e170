#include "analyze/model/curves.h"
#include "analyze/chart/charts.h"
#include "proc/base/text.h"

enum { STEPS = 440 };

/* The line breaks where the value is unknown. */
static void draw_line(struct chart *chart, const number_array *values, const char *style,
                      size_t colour, const char *tooltip)
{
    AUTO_POINTS point_array points = {0};
    double step_s = (chart->x.high - chart->x.low) / STEPS;
    for (size_t i = 0; i < values->count; i++) {
        double start_s = chart->x.low + (double)i * step_s, value = values->items[i];
        if (isnan(value)) {
            *array_push(&points) = (struct point){NAN, NAN};
            continue;
        }
        *array_push(&points) = chart_point(chart, start_s, value);
        *array_push(&points) = chart_point(chart, start_s + step_s, value);
    }
    figure_path(chart->figure, series_classes(style, colour).text, tooltip, &points);
}

static void find_range(const struct curve *curve, double *low, double *high)
{
    for (size_t i = 0; i < curve->highest.count; i++) {
        *low = fmin(*low, curve->lowest.items[i]);
        *high = fmax(*high, curve->highest.items[i]);
    }
}

static void draw_curve(struct chart *chart, const struct curve *curve, size_t colour)
{
    double low = NAN, high = NAN;
    find_range(curve, &low, &high);
    AUTO_FREE char *tooltip =
        text_format("%s: %s to %s", *curve->info.instance ? curve->info.instance : curve->info.name,
                    human(chart->y.unit, low).text, human(chart->y.unit, high).text);
    if (!curve->info.is_counter)
        draw_line(chart, &curve->lowest, "line lower", colour, NULL);
    draw_line(chart, &curve->highest, "line", colour, tooltip);
}

struct error *chart_curves(const struct run *run, const char *name, struct figure **out)
{
    struct chart chart = {0};
    AUTO_CURVES struct curves curves;
    AUTO_TEXTS text_array legend = {0};
    TRY(error_wrap(curves_read(run, name, STEPS, &curves), "--chart"));
    double low = 0, high = NAN;
    array_each (curve, &curves.curves) {
        find_range(curve, &low, &high);
        *array_push(&legend) = text_copy(curve->info.instance);
    }
    if (isnan(high))
        return error_format("this run has too few samples of %s to draw", name);
    const struct curve *first = curves.curves.items;
    AUTO_FREE char *caption = series_caption(&first->info);
    AUTO_FREE char *title = text_format(
        "%s %s %s", caption,
        first->info.is_node_wide || (first->info.title && *first->info.title) ? "during" : "of",
        json_text_at(run->summary, "name"));
    chart.x = (struct axis){"time from launch", UNIT_SECONDS, curves.start_s, curves.end_s};
    chart.y = (struct axis){legend.count == 1 ? first->info.instance : "", curve_unit(first),
                            1.05 * low, 1.05 * fmax(high, 0)};
    chart_begin(&chart, title, &legend);
    for (size_t i = 0; i < curves.curves.count; i++)
        draw_curve(&chart, &curves.curves.items[i], i);
    *out = chart.figure;
    return NULL;
}
