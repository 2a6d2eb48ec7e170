#include "analyze/statistics/summary.h"

#include <math.h>

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

void numbers_sort(number_array *values)
{
    array_sort(values, ascending);
}

double sorted_quantile(const number_array *sorted, double share)
{
    if (!sorted->count)
        return NAN;
    double position = share * (double)(sorted->count - 1), below = sorted->items[(size_t)position];
    return below + (sorted->items[(size_t)ceil(position)] - below) * (position - floor(position));
}

/* Moves the value of that rank into its place, with none larger before it and none smaller after.
 */
static void select_rank(double *values, long count, long rank)
{
    for (long low = 0, high = count - 1; low < high;) {
        double pivot = values[rank];
        long i = low, k = high;
        while (i <= k) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[k])
                k--;
            if (i <= k) {
                double moved = values[i];
                values[i++] = values[k];
                values[k--] = moved;
            }
        }
        if (k < rank)
            low = i;
        if (rank < i)
            high = k;
    }
}

double numbers_median(const double *values, size_t count)
{
    if (!count)
        return NAN;
    AUTO_FREE double *copy =
        memcpy(reallocate(NULL, count, sizeof *values), values, count * sizeof *values);
    select_rank(copy, (long)count, (long)count / 2);
    double below = count % 2 ? copy[count / 2] : -INFINITY;
    for (size_t i = 0; count % 2 == 0 && i < count / 2; i++)
        below = fmax(below, copy[i]);
    return (below + copy[count / 2]) / 2;
}

double numbers_mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : NAN;
}

double numbers_variance(const double *values, size_t count)
{
    double mean = numbers_mean(values, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += pow(values[i] - mean, 2);
    return count > 1 ? sum / (double)(count - 1) : NAN;
}

double numbers_scatter(const double *values, size_t count)
{
    AUTO_NUMBERS number_array deviations = {0};
    double median = numbers_median(values, count);
    for (size_t i = 0; i < count; i++)
        *array_push(&deviations) = fabs(values[i] - median);
    return 1.4826 * numbers_median(deviations.items, deviations.count);
}
