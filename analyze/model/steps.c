#include "analyze/model/steps.h"

#include <math.h>

size_t steps_index(size_t count, double length_s, double time_s)
{
    return (size_t)fmin(fmax(ceil(time_s / length_s * (double)count) - 1, 0), (double)count - 1);
}

void steps_spread(number_array *rates, double length_s, struct stretch over, double amount)
{
    if (!isfinite(amount) || amount == 0)
        return;
    double step_s = length_s / (double)rates->count;
    double start_s = fmax(over.start_s, 0), end_s = fmin(over.end_s, length_s);
    size_t last = steps_index(rates->count, length_s, end_s);
    if (!(end_s > start_s)) {
        rates->items[last] += amount / step_s;
        return;
    }
    for (size_t i = steps_index(rates->count, length_s, start_s); i <= last; i++) {
        double inside_s = fmin(end_s, (double)(i + 1) * step_s) - fmax(start_s, (double)i * step_s);
        rates->items[i] += amount * inside_s / (end_s - start_s) / step_s;
    }
}
