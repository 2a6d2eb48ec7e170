#include "analyze/page/step_data.h"

#include <math.h>

static double rounded(double value, double resolution)
{
    return resolution > 0 ? round(value / resolution) * resolution : value;
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

void step_data_set(json_t *object, const char *key, const number_array *values, double resolution)
{
    json_t *list = json_list(object, key);
    for (size_t first = 0, end = 0; first < values->count; first = end) {
        double value = rounded(values->items[first], resolution);
        while (end < values->count && is_same(rounded(values->items[end], resolution), value))
            end++;
        json_t *item = json_from_number(value);
        if (end - first > 1)
            item = json_pack("[I,o]", (json_int_t)(end - first), item);
        json_array_append_new(list, item);
    }
}
