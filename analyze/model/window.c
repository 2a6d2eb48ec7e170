#include "analyze/model/window.h"

#include <math.h>

/* The index of the first stretch that ends at or after the time. */
static size_t first_reaching(const window *stretches, double time_s)
{
    return bisect(i, 0, stretches->count, stretches->items[i].end_s < time_s);
}

bool window_includes(const void *context, double time_s)
{
    const window *stretches = context;
    size_t i = first_reaching(stretches, time_s);
    return i < stretches->count &&
           (stretches->items[i].start_s < time_s || stretches->items[i].start_s <= 0);
}

double window_share(const window *stretches, double start_s, double end_s)
{
    if (!(end_s > start_s))
        return window_includes(stretches, end_s);
    double inside_s = 0;
    for (size_t i = first_reaching(stretches, start_s);
         i < stretches->count && stretches->items[i].start_s < end_s; i++)
        inside_s +=
            fmin(end_s, stretches->items[i].end_s) - fmax(start_s, stretches->items[i].start_s);
    return inside_s / (end_s - start_s);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct stretch *)a)->start_s, ((const struct stretch *)b)->start_s);
}

void window_intersect(window *current, struct stretch *stretches, size_t count)
{
    window result = {0};
    if (count)
        qsort(stretches, count, sizeof *stretches, by_start);
    double reached_s = -INFINITY;
    for (const struct stretch *next = stretches; count && next < stretches + count; next++) {
        double start_s = fmax(next->start_s, reached_s);
        for (size_t i = first_reaching(current, start_s);
             i < current->count && current->items[i].start_s < next->end_s; i++) {
            struct stretch both = {fmax(start_s, current->items[i].start_s),
                                   fmin(next->end_s, current->items[i].end_s)};
            if (both.end_s > both.start_s)
                *array_push(&result) = both;
        }
        reached_s = fmax(reached_s, next->end_s);
    }
    array_free(current);
    *current = result;
}
