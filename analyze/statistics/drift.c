#include "analyze/statistics/drift.h"

#include <math.h>

#include "analyze/statistics/student.h"
#include "analyze/statistics/summary.h"

enum { FEWEST_TO_TELL = 5 };
/* Of a random walk, neighbouring blocks seldom differ by more deviations within a block. */
#define WANDER_DEVIATIONS 4.0
/* A slope is itself uncertain. */
#define SLIDE_MARGIN 1.5

struct drift {
    double variance; /* what is not noise from one value to the next; chance can make it negative */
    double slope;
};

static struct drift drift_within(const number_array *values)
{
    size_t count = values->count;
    if (count < FEWEST_TO_TELL)
        return (struct drift){numbers_variance(values->items, count)};
    AUTO_NUMBERS number_array tamed = {0}, turns = {0};
    double median = numbers_median(values->items, count),
           limit = 3 * numbers_scatter(values->items, count), steps = 0;
    for (size_t i = 0; i < count; i++) {
        *array_push(&tamed) = fmin(fmax(values->items[i], median - limit), median + limit);
        *array_push(&turns) = (double)i;
    }
    for (size_t i = 1; i < count; i++)
        steps += pow(tamed.items[i] - tamed.items[i - 1], 2);
    double noise = steps / (double)(count - 1) / 2;
    return (struct drift){numbers_variance(tamed.items, count) - noise,
                          student_slope(turns.items, tamed.items, count).value};
}

double drift_reach(const number_array *first, const number_array *second)
{
    struct drift a = drift_within(first), b = drift_within(second);
    double m = (double)first->count, n = (double)second->count;
    double variance = (m * a.variance + n * b.variance) / (m + n),
           slide =
               (m * a.slope + n * b.slope) / 2; /* from the middle of one to that of the other */
    return hypot(WANDER_DEVIATIONS * sqrt(fmax(variance, 0)), SLIDE_MARGIN * slide);
}
