#include <math.h>

#include "analyze/chart/charts.h"
#include "proc/base/text.h"

struct figure *chart_ranks(const json_t *rows, const char *metric)
{
    struct chart chart = {0};
    size_t i;
    const json_t *row;
    double highest = NAN,
           last = json_number_at(json_array_get(rows, json_array_size(rows) - 1), "rank");
    bool splits = false;
    json_array_foreach (rows, i, row) {
        highest = fmax(highest, json_number_at(row, metric));
        if (text_equal(metric, "cpu_s") && json_number_at(row, "mpi_polling_s") > 0)
            splits = true;
    }
    chart.x = (struct axis){"rank", UNIT_COUNT, -0.5, last + 0.5};
    chart.y = metric_axis(metric, 0, 1.05 * highest);
    chart_begin(&chart, short_text_format("%s of each rank", metric).text,
                &(text_array){(char *[]){"work", "polling in MPI"}, splits ? 2 : 0});
    double width = fmax(0.8 * (chart_x(&chart, 0.5) - chart.left), 0.5);
    json_array_foreach (rows, i, row) {
        double rank = json_number_at(row, "rank"), whole = json_number_at(row, metric);
        const double edges[] = {
            0, whole - (splits ? known_or(json_number_at(row, "mpi_polling_s"), 0) : 0), whole};
        for (size_t part = 0; part < 2; part++) {
            double size = edges[part + 1] - edges[part], top = chart_y(&chart, edges[part + 1]);
            if (size > 0)
                figure_box(
                    chart.figure, series_classes("bar", part).text,
                    short_text_format("rank %.0f: %s", rank, human(chart.y.unit, size).text).text,
                    (struct point){chart_x(&chart, rank) - width / 2, top}, width,
                    chart_y(&chart, edges[part]) - top);
        }
    }
    return chart.figure;
}
