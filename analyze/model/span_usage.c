#include "analyze/model/span_usage.h"

#include <math.h>

static void add_point(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    *array_push((usage_points *)context) = (struct usage_point){
        row[TREE_TIME].number, row[METRIC_CPU].number, row[METRIC_MEMORY].number};
}

struct error *usage_points_read(const struct run *run, usage_points *out)
{
    if (summary_has_warning(run->summary, "marks-buffered"))
        return NULL;
    return recording_scan(&run->recording, TABLE_TREE,
                          COLUMN(TREE_TIME) | COLUMN(METRIC_CPU) | COLUMN(METRIC_MEMORY), add_point,
                          out);
}

/* The index of the first point at or after the time, from 1 to the last. */
static size_t point_after(const usage_points *points, double time_s)
{
    return bisect(i, 1, points->count - 1, points->items[i].time_s < time_s);
}

static double cpu_at(const usage_points *points, double time_s)
{
    const struct usage_point *after = &points->items[point_after(points, time_s)];
    const struct usage_point *before = after - 1;
    double share = fmin(fmax((time_s - before->time_s) / (after->time_s - before->time_s), 0), 1);
    return before->cpu_s + share * (after->cpu_s - before->cpu_s);
}

struct span_usage span_usage_of(const usage_points *points, struct stretch span)
{
    struct span_usage usage = {NAN, NAN};
    if (points->count < 2)
        return usage;
    usage.cpu_s = cpu_at(points, span.end_s) - cpu_at(points, span.start_s);
    for (size_t i = point_after(points, span.start_s), last = point_after(points, span.end_s);
         i <= last; i++)
        if (points->items[i].memory_bytes > 0)
            usage.peak_memory_bytes = fmax(usage.peak_memory_bytes, points->items[i].memory_bytes);
    return usage;
}

struct span_usage span_usage_of_group(const usage_points *points, const struct span_group *group)
{
    struct span_usage sum = {points->count < 2 ? NAN : 0, NAN};
    window merged = {0};
    *array_push(&merged) = (struct stretch){-INFINITY, INFINITY};
    window_intersect(&merged, group->stretches.items, group->stretches.count);
    array_each (stretch, &merged) {
        struct span_usage usage = span_usage_of(points, *stretch);
        sum.cpu_s += usage.cpu_s;
        sum.peak_memory_bytes = fmax(sum.peak_memory_bytes, usage.peak_memory_bytes);
    }
    array_free(&merged);
    return sum;
}
