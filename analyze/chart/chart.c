#include "analyze/chart/chart.h"

#include <math.h>

#include "analyze/assets.h"
#include "proc/base/clock.h"
#include "proc/base/escape.h"
#include "proc/base/style.h"

enum { WIDTH = 560, PLOT_HEIGHT = 190, ROW_HEIGHT = 26, LETTER = 7, CATEGORY_LETTERS = 26 };

void svg_begin(struct buffer *out, bool standalone, double width, double height, const char *title)
{
    buffer_format(out,
                  "<svg%s class=\"chart\" viewBox=\"0 0 %.0f %.0f\" width=\"%.0f\" height=\"%.0f\" "
                  "role=\"img\" aria-label=\"",
                  standalone ? " xmlns=\"http://www.w3.org/2000/svg\"" : "", width, height, width,
                  height);
    escape_markup(out, title);
    buffer_add_text(out, "\">\n");
    if (standalone)
        buffer_format(
            out, "<style>%s</style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
            asset_chart_css);
    chart_text(&(struct chart){out}, 8, 18, "heading", title, (size_t)width / LETTER - 4);
}

void chart_mark(struct chart *chart, const char *element, const char *tooltip,
                const char *attributes, ...)
{
    va_list arguments;
    va_start(arguments, attributes);
    buffer_format(chart->out, "<%s ", element);
    buffer_vformat(chart->out, attributes, arguments);
    va_end(arguments);
    buffer_add_text(chart->out, tooltip ? "><title>" : "/>\n");
    if (tooltip) {
        escape_markup(chart->out, tooltip);
        buffer_format(chart->out, "</title></%s>\n", element);
    }
}

void chart_text(struct chart *chart, double x, double y, const char *class, const char *text,
                size_t width)
{
    AUTO_BUFFER struct buffer clipped = {0};
    style_clip(&clipped, text, width);
    buffer_format(chart->out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y);
    escape_markup(chart->out, buffer_text(&clipped));
    buffer_add_text(chart->out, "</text>\n");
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
    double share = share_along(&chart->y, value);
    return chart->bottom -
           (chart->y.kind == AXIS_CATEGORIES ? 1 - share : share) * (chart->bottom - chart->top);
}

void chart_point(const struct chart *chart, struct buffer *points, double x, double y)
{
    buffer_format(points, "%.1f,%.1f ", chart_x(chart, x), chart_y(chart, y));
}

struct scale {
    double size;
    const char *name;
};

static struct scale time_scale(double longest_s)
{
    if (longest_s > 3 * DAY_S)
        return (struct scale){DAY_S, " d"};
    if (longest_s > 3 * 3600)
        return (struct scale){3600, " h"};
    if (longest_s > 10 * 60)
        return (struct scale){60, " min"};
    if (longest_s >= 1)
        return (struct scale){1, " s"};
    return (struct scale){1e-3, " ms"};
}

/* One unit for all of an axis's labels. */
static struct scale scale_of(const struct axis *axis)
{
    static const char *const sizes[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    if (axis->kind == AXIS_DATES)
        return (struct scale){DAY_S, " d"};
    if (axis->unit == UNIT_SECONDS)
        return time_scale(axis->high);
    if (axis->unit == UNIT_BYTES || axis->unit == UNIT_BYTES_PER_S) {
        double power = fmin(floor(log(fmax(axis->high, 1)) / log(KIB)), 4);
        return (struct scale){pow(KIB, power), sizes[(int)power]};
    }
    if (axis->unit == UNIT_SHARE)
        return (struct scale){0.01, "%"};
    return (struct scale){1, axis->unit == UNIT_PERCENT ? "%" : ""};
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
static double round_step(const struct axis *axis)
{
    double rough = (axis->high - axis->low) / 5, unit = scale_of(axis).size;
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

static void draw_tick(struct chart *chart, const struct axis *axis, double value, const char *text,
                      size_t width)
{
    if (axis == &chart->y) {
        if (axis->kind != AXIS_CATEGORIES)
            chart_mark(chart, "path", NULL, "class=\"grid\" d=\"M%.0f %.1fH%.0f\"", chart->left,
                       chart_y(chart, value), chart->right);
        chart_text(chart, chart->left - 6, chart_y(chart, value) + 4, "tick end", text, width);
        return;
    }
    if (axis->kind != AXIS_CATEGORIES)
        chart_mark(chart, "path", NULL, "class=\"grid\" d=\"M%.1f %.0fV%.0f\"",
                   chart_x(chart, value), chart->top, chart->bottom);
    chart_text(chart, chart_x(chart, value), chart->bottom + 16, "tick middle", text, width);
}

static void draw_axis(struct chart *chart, const struct axis *axis)
{
    enum { MOST_TICKS = 12 };
    size_t width = axis == &chart->y
                       ? CATEGORY_LETTERS
                       : (size_t)((chart->right - chart->left) / fmax(axis->high, 1) / LETTER);
    for (size_t i = 0; axis->kind == AXIS_CATEGORIES && i < axis->categories->count; i++)
        draw_tick(chart, axis, (double)i + 0.5, axis->categories->items[i], width);
    bool doubles = axis->kind == AXIS_LOGARITHMIC && axis->high > 3 * axis->low;
    double step = doubles ? ceil(log2(axis->high / axis->low) / 6) : round_step(axis);
    for (int i = 0; axis->kind != AXIS_CATEGORIES && i < MOST_TICKS; i++) {
        double value = doubles ? scale_of(axis).size *
                                     exp2(ceil(log2(axis->low / scale_of(axis).size)) + i * step)
                               : (ceil(axis->low / step) + i) * step;
        if (value <= axis->high)
            draw_tick(chart, axis, value, tick_label(axis, value).text, 12);
    }
}

/* Returns where the plot can start. */
static double draw_legend(struct chart *chart, const text_array *legend)
{
    double x = 8, y = 38;
    for (size_t i = 0; legend && legend->count > 1 && i < legend->count; i++) {
        double width = 26 + LETTER * fmin((double)utf8_width(legend->items[i]), CATEGORY_LETTERS);
        if (x + width > WIDTH) {
            x = 8;
            y += 18;
        }
        chart_mark(chart, "rect", NULL,
                   "class=\"c%zu\" x=\"%.0f\" y=\"%.0f\" width=\"10\" height=\"10\"",
                   i % CHART_COLOURS, x, y - 9);
        chart_text(chart, x + 14, y, "tick", legend->items[i], CATEGORY_LETTERS);
        x += width;
    }
    return x > 8 ? y + 16 : y;
}

static void widen(struct axis *axis)
{
    if (!isfinite(axis->high - axis->low))
        *axis = (struct axis){axis->title, axis->unit, 0, 1};
    if (axis->high <= axis->low)
        axis->high = axis->low + fmax(fabs(axis->low) * 0.01, axis->low ? 0 : 1);
}

void chart_begin(struct chart *chart, const char *title, const text_array *legend)
{
    AUTO_BUFFER struct buffer key = {0};
    widen(&chart->x);
    widen(&chart->y);
    bool rows = chart->y.kind == AXIS_CATEGORIES;
    size_t letters = 0;
    for (size_t i = 0; rows && i < chart->y.categories->count; i++)
        letters = (size_t)fmax((double)letters, (double)utf8_width(chart->y.categories->items[i]));
    chart->top = draw_legend(&(struct chart){&key}, legend);
    chart->left = rows ? 24 + LETTER * fmin((double)letters, CATEGORY_LETTERS) : 84;
    chart->right = WIDTH - 34;
    chart->bottom = chart->top + (rows ? ROW_HEIGHT * chart->y.high : PLOT_HEIGHT);
    svg_begin(chart->out, chart->standalone, WIDTH, chart->bottom + 42, title);
    buffer_append(chart->out, buffer_text(&key), key.length);
    draw_axis(chart, &chart->x);
    draw_axis(chart, &chart->y);
    chart_text(chart, (chart->left + chart->right) / 2, chart->bottom + 35, "tick middle",
               chart->x.title, 60);
    if (rows)
        return;
    buffer_format(chart->out, "<g transform=\"translate(16 %.0f) rotate(-90)\">",
                  (chart->top + chart->bottom) / 2);
    chart_text(chart, 0, 0, "tick middle", chart->y.title, 30);
    buffer_add_text(chart->out, "</g>\n");
}

void chart_end(struct chart *chart)
{
    chart_mark(chart, "path", NULL, "class=\"axis\" d=\"M%.0f %.0fH%.0f\"", chart->left,
               chart->bottom, chart->right);
    buffer_add_text(chart->out, "</svg>\n");
}
