#include "analyze/chart/chart.h"

#include <math.h>

#include "analyze/figure/letters.h"
#include "proc/base/clock.h"
#include "proc/metrics.h"

enum { PLOT_HEIGHT = 190, LEFT_MARGIN = 92, RIGHT_MARGIN = 36 };

struct axis metric_axis(const char *metric, double low, double high)
{
    return (struct axis){metric_words(metric), metric_unit(metric), low, high};
}

static double share_along(const struct axis *axis, double value)
{
    double share = axis->kind == AXIS_LOGARITHMIC
                       ? log(value / axis->low) / log(axis->high / axis->low)
                       : (value - axis->low) / (axis->high - axis->low);
    return fmin(fmax(share, 0), 1);
}

double chart_x(const struct chart *chart, double value)
{
    return chart->left + share_along(&chart->x, value) * (chart->right - chart->left);
}

double chart_y(const struct chart *chart, double value)
{
    return chart->bottom - share_along(&chart->y, value) * (chart->bottom - chart->top);
}

struct point chart_point(const struct chart *chart, double x, double y)
{
    return (struct point){chart_x(chart, x), chart_y(chart, y)};
}

struct scale {
    double size;
    const char *name, *words;
};

static struct scale time_scale(double longest_s)
{
    if (longest_s > 3 * DAY_S)
        return (struct scale){DAY_S, " d", "days"};
    if (longest_s > 3 * 3600)
        return (struct scale){3600, " h", "hours"};
    if (longest_s > 10 * 60)
        return (struct scale){60, " min", "minutes"};
    if (longest_s >= 1)
        return (struct scale){1, " s", "seconds"};
    return (struct scale){1e-3, " ms", "milliseconds"};
}

/* One unit for all of an axis's labels. */
static struct scale scale_of(const struct axis *axis)
{
    static const char *const sizes[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    if (axis->kind == AXIS_DATES)
        return (struct scale){DAY_S, " d", "days"};
    if (axis->unit == UNIT_SECONDS)
        return time_scale(axis->high);
    if (axis->unit == UNIT_BYTES || axis->unit == UNIT_BYTES_PER_S) {
        double power = fmin(floor(log(fmax(axis->high, 1)) / log(KIB)), 4);
        return (struct scale){pow(KIB, power), sizes[(int)power], sizes[(int)power] + 1};
    }
    if (axis->unit == UNIT_JOULES)
        return (struct scale){1, " J", "joules"};
    if (axis->unit == UNIT_WATTS)
        return (struct scale){1, " W", "watts"};
    if (axis->unit == UNIT_SHARE)
        return (struct scale){0.01, "%", "percent"};
    return axis->unit == UNIT_PERCENT ? (struct scale){1, "%", "percent"}
                                      : (struct scale){1, "", ""};
}

struct short_text axis_unit_words(const struct axis *axis)
{
    if (axis->unit == UNIT_PER_S)
        return short_text_format("events a second");
    return short_text_format("%s%s", scale_of(axis).words,
                             axis->unit == UNIT_BYTES_PER_S ? " a second" : "");
}

static struct short_text tick_label(const struct axis *axis, double value)
{
    if (axis->kind == AXIS_DATES)
        return short_text_format("%.10s", clock_iso(value).text);
    struct scale scale = scale_of(axis);
    bool is_rate = axis->unit == UNIT_BYTES_PER_S || axis->unit == UNIT_PER_S;
    int figures = fabs(value / scale.size) >= 1e5 ? 7 : 5;
    return short_text_format("%.*g%s%s", figures, value / scale.size, scale.name,
                             is_rate ? "/s" : "");
}

/* A step of 1, 2 or 5 times a power of ten, in the unit of the labels. */
static double round_step(const struct axis *axis, double most_steps)
{
    double rough = (axis->high - axis->low) / most_steps, unit = scale_of(axis).size;
    double power = pow(10, floor(log10(rough / unit))), ratio = rough / unit / power;
    double factor = 1;
    if (ratio > 5)
        factor = 10;
    else if (ratio > 2)
        factor = 5;
    else if (ratio > 1)
        factor = 2;
    bool whole_units = axis->kind == AXIS_DATES || axis->unit == UNIT_COUNT;
    return fmax(unit * power * factor, whole_units ? unit : 0);
}

static void widen(struct axis *axis)
{
    if (!isfinite(axis->high - axis->low))
        *axis = (struct axis){axis->title, axis->unit, 0, 1};
    if (axis->high <= axis->low)
        axis->high = axis->low + fmax(fabs(axis->low) * 0.01, axis->low ? 0 : 1);
}

static void find_ticks(const struct axis *axis, double most_steps, number_array *ticks)
{
    enum { MOST_TICKS = 12 };
    bool doubles = axis->kind == AXIS_LOGARITHMIC && axis->high > 3 * axis->low;
    double unit = scale_of(axis).size;
    double step = doubles ? ceil(log2(axis->high / axis->low) / (most_steps + 1))
                          : round_step(axis, most_steps);
    for (int i = 0; i < MOST_TICKS; i++) {
        double value = doubles ? unit * exp2(ceil(log2(axis->low / unit)) + i * step)
                               : (ceil(axis->low / step) + i) * step;
        if (value <= axis->high)
            *array_push(ticks) = value;
    }
}

void chart_draw_x(struct chart *chart)
{
    AUTO_NUMBERS number_array ticks = {0};
    double width = chart->right - chart->left, free_x = -INFINITY;
    widen(&chart->x);
    find_ticks(&chart->x, fmin(5, width / 55), &ticks);
    array_each (tick, &ticks) {
        struct short_text label = tick_label(&chart->x, *tick);
        double x = chart_x(chart, *tick), half = letters_width(label.text, "tick") / 2;
        figure_line(chart->figure, "grid", NULL, (struct point){x, chart->top},
                    (struct point){x, chart->bottom});
        if (x - half < free_x)
            continue;
        figure_text(chart->figure, "tick middle", label.text,
                    (struct point){fmin(x, chart->figure->width - half), chart->bottom + 16},
                    INFINITY);
        free_x = x + half + 4;
    }
    figure_line(chart->figure, "axis", NULL, (struct point){chart->left, chart->bottom},
                (struct point){chart->right, chart->bottom});
    double title_height =
        figure_paragraph(chart->figure, "tick middle", chart->x.title,
                         (struct point){chart->left + width / 2, chart->bottom + 33}, width);
    chart->figure->height =
        fmax(chart->figure->height, chart->bottom + AXIS_HEIGHT + title_height - LINE_HEIGHT);
}

static void draw_y(struct chart *chart)
{
    AUTO_NUMBERS number_array ticks = {0};
    widen(&chart->y);
    find_ticks(&chart->y, 5, &ticks);
    array_each (tick, &ticks) {
        double y = chart_y(chart, *tick);
        figure_line(chart->figure, "grid", NULL, (struct point){chart->left, y},
                    (struct point){chart->right, y});
        figure_text(chart->figure, "tick end", tick_label(&chart->y, *tick).text,
                    (struct point){chart->left - 6, y + 4}, INFINITY);
    }
    struct point middle = {chart->left - LEFT_MARGIN + 16, (chart->top + chart->bottom) / 2};
    figure_text(chart->figure, "tick middle", chart->y.title, middle, PLOT_HEIGHT + 20)->upright =
        true;
}

void chart_place(struct chart *chart, struct point corner)
{
    chart->left = corner.x + LEFT_MARGIN;
    chart->right = corner.x + CHART_WIDTH - RIGHT_MARGIN;
    chart->top = corner.y + 10;
    chart->bottom = chart->top + PLOT_HEIGHT;
    draw_y(chart);
    chart_draw_x(chart);
}

struct short_text series_classes(const char *form, size_t series)
{
    return short_text_format("%s c%zu%s", form, series % CHART_COLOURS,
                             series >= CHART_COLOURS ? " dashed" : "");
}

void chart_legend(struct figure *figure, const text_array *labels, const char *const *classes)
{
    enum { KEY_WIDTH = 18, GAP = 16 };
    if (labels->count < 2)
        return;
    double x = INFINITY, y = 0, right = figure->width - FIGURE_MARGIN;
    for (size_t i = 0; i < labels->count; i++) {
        double width = KEY_WIDTH + letters_width(labels->items[i], "");
        if (x + width > right) {
            x = FIGURE_MARGIN;
            y = figure->height;
        }
        if (i < CHART_COLOURS)
            figure_box(figure, classes ? classes[i] : series_classes("key", i).text, NULL,
                       (struct point){x + 3, y + 2}, 10, 10);
        else
            figure_line(figure, series_classes("line fit", i).text, NULL, (struct point){x, y + 7},
                        (struct point){x + 12, y + 7});
        double height =
            figure_paragraph(figure, "label", labels->items[i],
                             (struct point){x + KEY_WIDTH, y + 11}, right - x - KEY_WIDTH);
        figure->height = fmax(figure->height, y + height + 3);
        x += width + GAP;
    }
}

void chart_begin(struct chart *chart, const char *title, const text_array *legend)
{
    chart->figure = figure_create(title, CHART_WIDTH);
    if (legend)
        chart_legend(chart->figure, legend, NULL);
    chart_place(chart, (struct point){0, chart->figure->height});
}
