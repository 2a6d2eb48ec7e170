/* Charts that set groups of runs beside one another. */
#include <math.h>

#include "analyze/chart/charts.h"
#include "analyze/history/scale.h"
#include "analyze/statistics/summary.h"
#include "proc/base/text.h"

enum { MOST_ROWS = 40, MOST_DOTS = 200 };

struct axis metric_axis(const char *metric, double low, double high)
{
    return (struct axis){
        metric, metric_find(metric) >= 0 ? metric_table[metric_find(metric)].unit : UNIT_NONE, low,
        high};
}

static void draw_box(struct chart *chart, const number_array *sorted, double y)
{
    double median = sorted_quantile(sorted, 0.5),
           from = chart_x(chart, sorted_quantile(sorted, 0.25));
    struct short_text tooltip =
        short_text_format("median %s of %zu", human(chart->x.unit, median).text, sorted->count);
    chart_mark(chart, "rect", tooltip.text,
               "class=\"faint c0\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"18\"", from, y - 9,
               chart_x(chart, sorted_quantile(sorted, 0.75)) - from);
    /* Of many runs only some get a dot, but all of the largest do. */
    size_t stride = 1 + sorted->count / MOST_DOTS;
    for (size_t i = 0; i < sorted->count; i += stride) {
        double jitter = (double)(i * 3 % 5) * 2.5;
        chart_mark(chart, "circle", human(chart->x.unit, sorted->items[i]).text,
                   "class=\"dot c0\" cx=\"%.1f\" cy=\"%.1f\" r=\"3\"",
                   chart_x(chart, sorted->items[i]), y + jitter - 5);
        if (i + MOST_DOTS / 10 >= sorted->count)
            stride = 1;
    }
    chart_mark(chart, "path", tooltip.text, "class=\"line c1\" d=\"M%.1f %.1fv22\"",
               chart_x(chart, median), y - 11);
}

void chart_distribution(struct chart chart, const entry_list *runs, const char *metric,
                        const char *fields)
{
    AUTO_GROUPS group_list groups = {0};
    AUTO_TEXTS text_array captions = {0};
    AUTO_NUMBERS number_array all = {0};
    groups_split(runs, fields, &groups);
    runs_values(runs, metric, &all);
    numbers_sort(&all);
    for (size_t i = 0; i < groups.count && i < MOST_ROWS; i++)
        *array_push(&captions) = group_caption(&groups, &groups.items[i], fields);
    double low = sorted_quantile(&all, 0), high = sorted_quantile(&all, 1),
           margin = 0.04 * (high - low) + 0.001 * fabs(high);
    chart.x = metric_axis(metric, low >= 0 ? fmax(0, low - margin) : low - margin, high + margin);
    chart.y = (struct axis){"", UNIT_NONE, 0, (double)captions.count, AXIS_CATEGORIES, &captions};
    AUTO_FREE char *title = text_format("Distribution of %s%s", metric,
                                        groups.count > MOST_ROWS ? " (the first 40 groups)" : "");
    chart_begin(&chart, title, NULL);
    for (size_t i = 0; i < captions.count; i++) {
        AUTO_NUMBERS number_array values = {0};
        runs_values(&groups.items[i].runs, metric, &values);
        numbers_sort(&values);
        if (values.count)
            draw_box(&chart, &values, chart_y(&chart, (double)i + 0.5));
    }
    chart_end(&chart);
}

/* A value for each series at each category. */
struct grid {
    text_array series, categories;
    number_array settings, values;
    double low, high;
};

static void grid_deinit(struct grid *grid)
{
    text_array_free(&grid->series);
    text_array_free(&grid->categories);
    array_free(&grid->settings);
    array_free(&grid->values);
}
#define AUTO_GRID __attribute__((cleanup(grid_deinit)))

static void grid_add(struct grid *grid, double value)
{
    *array_push(&grid->values) = value;
    grid->low = fmin(grid->low, value);
    grid->high = fmax(grid->high, value);
}

static void grid_of_medians(const entry_list *runs, const char *metric, const char *key,
                            struct grid *out)
{
    AUTO_FREE char *fields = scale_other_fields(runs, key);
    AUTO_GROUPS group_list series = {0}, categories = {0};
    groups_split(runs, fields, &series);
    groups_split(runs, key, &categories);
    *out = (struct grid){.low = NAN, .high = NAN};
    array_each (one, &series)
        *array_push(&out->series) = group_caption(&series, one, fields);
    array_each (category, &categories) {
        *array_push(&out->categories) = text_copy(entry_field(category->runs.items[0], key));
        *array_push(&out->settings) = scale_setting(category->runs.items[0], key);
        AUTO_GROUPS group_list cells = {0};
        groups_split(&category->runs, fields, &cells);
        array_each (one, &series) {
            AUTO_NUMBERS number_array values = {0};
            if (groups_find(&cells, one->key))
                runs_values(&groups_find(&cells, one->key)->runs, metric, &values);
            grid_add(out, numbers_median(values.items, values.count));
        }
    }
}

static void draw_bars(struct chart *chart, const struct grid *grid, const char *metric,
                      const char *title, const char *key)
{
    chart->x = (struct axis){
        key, UNIT_NONE, 0, (double)grid->categories.count, AXIS_CATEGORIES, &grid->categories};
    chart->y = metric_axis(metric, fmin(0, grid->low), 1.15 * grid->high);
    chart_begin(chart, title, &grid->series);
    double count = (double)grid->series.count,
           width = fmin((chart_x(chart, 1) - chart->left) * 0.8 / count, 56);
    for (size_t i = 0; i < grid->values.count; i++) {
        size_t category = i / grid->series.count, series = i % grid->series.count;
        double value = grid->values.items[i];
        AUTO_FREE char *tooltip =
            text_format("%s %s: %s", grid->categories.items[category], grid->series.items[series],
                        human(chart->y.unit, value).text);
        if (!isnan(value))
            chart_mark(chart, "rect", text_trim(tooltip),
                       "class=\"bar c%zu\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"",
                       series % CHART_COLOURS,
                       chart_x(chart, (double)category + 0.5) +
                           ((double)series - count / 2) * width,
                       chart_y(chart, fmax(value, 0)), 0.94 * width,
                       fabs(chart_y(chart, 0) - chart_y(chart, value)));
    }
}

void chart_bars(struct chart chart, const entry_list *runs, const char *metric, const char *key)
{
    AUTO_GRID struct grid grid;
    AUTO_FREE char *title = text_format("Median %s by %s", metric, key);
    grid_of_medians(runs, metric, key, &grid);
    draw_bars(&chart, &grid, metric, title, key);
    chart_end(&chart);
}

void chart_comparison(struct chart chart, const json_t *rows, const char *metric)
{
    AUTO_GRID struct grid grid = {.low = NAN, .high = NAN};
    AUTO_FREE char *title = text_format("%s: baseline and current", metric);
    text_split("baseline,current", ',', &grid.series);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        if (!text_equal(json_text_at(row, "metric"), metric))
            continue;
        *array_push(&grid.categories) = text_copy(json_text_at(row, "group"));
        grid_add(&grid, json_number_at(row, "base"));
        grid_add(&grid, json_number_at(row, "new"));
    }
    draw_bars(&chart, &grid, metric, title, "");
    for (i = 0; i < grid.categories.count; i++) {
        double base = grid.values.items[2 * i], new = grid.values.items[2 * i + 1];
        if (isfinite(new / base))
            chart_text(&chart, chart_x(&chart, (double)i + 0.5),
                       chart_y(&chart, fmax(base, new)) - 6, "note middle",
                       short_text_format("×%.2f", new / base).text, 12);
    }
    chart_end(&chart);
}

void chart_scaling(struct chart chart, const entry_list *runs, const char *metric, const char *key)
{
    AUTO_GRID struct grid grid;
    AUTO_NUMBERS number_array order = {0};
    AUTO_FREE char *title =
        text_format("Scaling of %s with %s (both axes logarithmic)", metric, key);
    grid_of_medians(runs, metric, key, &grid);
    array_each (setting, &grid.settings)
        *array_push(&order) = *setting;
    numbers_sort(&order);
    chart.x = (struct axis){key, UNIT_NONE, order.items[0] / 1.1, *array_last(&order) * 1.1,
                            AXIS_LOGARITHMIC};
    chart.y = metric_axis(metric, grid.low / 1.1, grid.high * 1.1);
    chart.y.kind = grid.low > 0 ? AXIS_LOGARITHMIC : AXIS_LINEAR;
    chart_begin(&chart, title, &grid.series);
    for (size_t series = 0; series < grid.series.count; series++) {
        AUTO_BUFFER struct buffer points = {0};
        array_each (setting, &order) {
            size_t category = 0;
            while (grid.settings.items[category] != *setting)
                category++;
            double value = grid.values.items[category * grid.series.count + series];
            if (isnan(value))
                continue;
            chart_point(&chart, &points, *setting, value);
            chart_mark(&chart, "circle",
                       short_text_format("%g: %s", *setting, human(chart.y.unit, value).text).text,
                       "class=\"c%zu\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\"", series % CHART_COLOURS,
                       chart_x(&chart, *setting), chart_y(&chart, value));
        }
        chart_mark(&chart, "polyline", NULL, "class=\"line c%zu\" points=\"%s\"",
                   series % CHART_COLOURS, buffer_text(&points));
    }
    chart_end(&chart);
}
