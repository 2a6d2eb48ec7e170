#include <math.h>

#include "analyze/chart/charts.h"
#include "proc/base/text.h"

enum { MOST_BARS = 128 };

struct bars {
    struct chart chart;
    const char *metric;
    bool splits; /* CPU time into work and polling */
    double ranks_a_bar, straggler;
};

static double work_of(const struct bars *bars, const json_t *row)
{
    double polling = bars->splits ? known_or(json_number_at(row, "mpi_polling_s"), 0) : 0;
    return json_number_at(row, bars->metric) - polling;
}

static double place_of(const struct bars *bars, const json_t *row)
{
    return floor(json_number_at(row, "rank") / bars->ranks_a_bar);
}

static void draw_bar(const struct bars *bars, const json_t *row)
{
    const struct chart *chart = &bars->chart;
    double rank = json_number_at(row, "rank"),
           middle = chart_x(chart, (place_of(bars, row) + 0.5) * bars->ranks_a_bar - 0.5),
           width = 0.8 * (chart_x(chart, bars->ranks_a_bar - 0.5) - chart->left);
    const double edges[] = {0, work_of(bars, row), json_number_at(row, bars->metric)};
    for (size_t part = 0; part < 2; part++) {
        double size = edges[part + 1] - edges[part], top = chart_y(chart, edges[part + 1]);
        if (size > 0)
            figure_box(
                chart->figure,
                short_text_format("%s rank-%.0f", series_classes("bar", part).text, rank).text,
                short_text_format("rank %.0f: %s", rank, human(chart->y.unit, size).text).text,
                (struct point){middle - width / 2, top}, width, chart_y(chart, edges[part]) - top);
    }
    if (rank == bars->straggler)
        figure_text(chart->figure, "note middle", short_text_format("rank %.0f", rank).text,
                    (struct point){middle, chart->top + 10}, INFINITY);
}

/* Where neighbours share a bar, it is that of the one with most work. */
static void draw_bars(const struct bars *bars, const json_t *rows)
{
    const json_t *row, *highest = NULL;
    size_t i;
    json_array_foreach (rows, i, row) {
        if (!highest || work_of(bars, row) > known_or(work_of(bars, highest), -INFINITY))
            highest = row;
        const json_t *next = json_array_get(rows, i + 1);
        if (!next || place_of(bars, next) != place_of(bars, row)) {
            draw_bar(bars, highest);
            highest = NULL;
        }
    }
}

struct figure *chart_ranks(const json_t *rows, const char *metric, double straggler)
{
    double highest = NAN,
           count = json_number_at(json_array_get(rows, json_array_size(rows) - 1), "rank") + 1;
    struct bars bars = {
        .metric = metric, .ranks_a_bar = ceil(count / MOST_BARS), .straggler = straggler};
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        highest = fmax(highest, json_number_at(row, metric));
        if (text_equal(metric, "cpu_s") && json_number_at(row, "mpi_polling_s") > 0)
            bars.splits = true;
    }
    bars.chart.x = (struct axis){"rank", UNIT_COUNT, -0.5,
                                 ceil(count / bars.ranks_a_bar) * bars.ranks_a_bar - 0.5};
    bars.chart.y = metric_axis(metric, 0, 1.1 * highest);
    chart_begin(&bars.chart, short_text_format("Each rank's %s", metric_words(metric)).text,
                &(text_array){(char *[]){"work", "polling in MPI"}, bars.splits ? 2 : 0});
    draw_bars(&bars, rows);
    if (bars.ranks_a_bar > 1) {
        AUTO_FREE char *caption =
            text_format("Of every %.0f ranks, the one with most %s is drawn.", bars.ranks_a_bar,
                        bars.splits ? "work" : metric_words(metric));
        figure_caption(bars.chart.figure, "tick", caption);
    }
    return bars.chart.figure;
}
