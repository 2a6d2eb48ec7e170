#include <math.h>

#include "analyze/chart/charts.h"
#include "analyze/model/role_memory.h"
#include "proc/base/text.h"

enum { STEPS = 440 };

static double highest(const number_array *values, double so_far)
{
    array_each (value, values)
        so_far = fmax(so_far, *value);
    return so_far;
}

/* `most` is for the tooltip of a layer that is stacked on others; otherwise NAN. */
static void draw_steps(struct chart *chart, const number_array *values, const char *style,
                       size_t colour, const char *name, double most)
{
    AUTO_POINTS point_array points = {0};
    double step_s = (chart->x.high - chart->x.low) / STEPS;
    *array_push(&points) = chart_point(chart, chart->x.low, 0);
    for (size_t i = 0; i < 2 * values->count; i++)
        *array_push(&points) = chart_point(chart, chart->x.low + ceil((double)i / 2) * step_s,
                                           known_or(values->items[i / 2], 0));
    *array_push(&points) = chart_point(chart, chart->x.high, 0);
    AUTO_FREE char *tooltip = text_format(
        "%s: up to %s", name, human(chart->y.unit, known_or(most, highest(values, NAN))).text);
    figure_path(chart->figure, series_classes(style, colour).text, tooltip, &points);
}

static struct error *draw_memory(struct chart *chart, struct run *run,
                                 const struct timeline *timeline, const char *title)
{
    AUTO_ROLE_MEMORY struct role_memory memory;
    AUTO_TEXTS text_array legend = {0};
    TRY(role_memory_read(run, timeline, &memory));
    double own_most[MEMORY_LAYERS];
    for (size_t layer = 0; layer < memory.count; layer++) {
        own_most[layer] = highest(&memory.bytes[layer], NAN);
        *array_push(&legend) = text_copy(memory.roles[layer]);
        for (size_t i = 0; layer && i < memory.bytes[layer].count; i++)
            memory.bytes[layer].items[i] += memory.bytes[layer - 1].items[i];
    }
    chart->y = (struct axis){"memory", UNIT_BYTES, 0, 1.05 * highest(&timeline->memory_bytes, 0)};
    chart_begin(chart, title, &legend);
    for (size_t layer = memory.count; layer-- > 0;)
        draw_steps(chart, &memory.bytes[layer], "area", layer, memory.roles[layer],
                   own_most[layer]);
    return NULL;
}

struct error *chart_series(struct run *run, enum series_kind kind, struct figure **out)
{
    struct chart chart = {0};
    static const char *const subjects[] = {"CPU", "Memory", "I/O"};
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(run, STEPS, &timeline));
    if (isnan(highest(&timeline.cores, NAN)))
        return error_format("this run has no samples to draw");
    AUTO_FREE char *title =
        text_format("%s of %s", subjects[kind], json_text_at(run->summary, "name"));
    chart.x = (struct axis){"time from launch", UNIT_SECONDS, timeline.start_s, timeline.end_s};
    if (kind == SERIES_MEMORY) {
        TRY(draw_memory(&chart, run, &timeline, title));
    } else if (kind == SERIES_CPU) {
        chart.y = (struct axis){"cores", UNIT_NONE, 0,
                                1.05 * highest(&timeline.peak_cores, highest(&timeline.cores, 1))};
        chart_begin(&chart, title, NULL);
        draw_steps(&chart, &timeline.peak_cores, "faint", 0, "at the busiest sample", NAN);
        draw_steps(&chart, &timeline.cores, "area", 0, "cores", NAN);
    } else {
        chart.y = (struct axis){
            "through system calls", UNIT_BYTES_PER_S, 0,
            1.05 * highest(&timeline.read_bytes_per_s, highest(&timeline.write_bytes_per_s, KIB))};
        chart_begin(&chart, title, &(text_array){(char *[]){"read", "written"}, 2});
        draw_steps(&chart, &timeline.read_bytes_per_s, "line", 0, "read", NAN);
        draw_steps(&chart, &timeline.write_bytes_per_s, "line", 1, "written", NAN);
    }
    *out = chart.figure;
    return NULL;
}
