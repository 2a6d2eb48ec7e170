#include "analyze/page/slices.h"

#include "proc/metrics.h"

enum { MOST_CELLS = 8000 };

size_t slices_at(const struct slices *slices, double time_s)
{
    double finest = (double)slices->finest;
    return (size_t)fmin(fmax(ceil(time_s / slices->length_s * finest) - 1, 0), finest - 1);
}

static void merge(struct slices *slices, const struct slice_cell *cell)
{
    uint64_t key = (uint64_t)cell->slice << 32 | cell->row;
    size_t position = map_number(&slices->positions, key);
    if (!position) {
        *array_push(&slices->cells) = *cell;
        map_set_number(&slices->positions, key, slices->cells.count);
        return;
    }
    double *values = slices->cells.items[position - 1].values;
    for (size_t i = 0; i < slices->figure_count; i++)
        values[i] = slices->figures[i].takes_highest ? fmax(values[i], cell->values[i])
                                                     : known_sum(values[i], cell->values[i]);
}

static void double_length(struct slices *slices)
{
    struct slices coarser = {slices->figures, slices->figure_count, slices->length_s,
                             slices->finest, .doublings = slices->doublings + 1};
    array_each (cell, &slices->cells) {
        cell->slice /= 2;
        merge(&coarser, cell);
    }
    slices_deinit(slices);
    *slices = coarser;
}

void slices_add(struct slices *slices, size_t slice, size_t row, const double *values)
{
    struct slice_cell cell = {slice >> slices->doublings, row};
    for (size_t i = 0; i < slices->figure_count; i++)
        cell.values[i] = values[i];
    merge(slices, &cell);
    while (slices->cells.count > MOST_CELLS && (slices->finest - 1) >> slices->doublings)
        double_length(slices);
}

json_t *slices_to_json(const struct slices *slices, json_t *rows)
{
    json_t *out = json_pack("{s:O}", "rows", rows);
    json_set_number(out, "length", slices->length_s);
    json_set_number(out, "step",
                    ldexp(slices->length_s / (double)slices->finest, slices->doublings));
    for (size_t i = 0; i < slices->figure_count; i++)
        json_array_append_new(json_list(out, "figures"),
                              json_pack("{s:s,s:b}", "key", slices->figures[i].key, "takesHighest",
                                        slices->figures[i].takes_highest));
    json_t *cells = json_list(out, "cells");
    array_each (cell, &slices->cells) {
        json_array_append_new(cells, json_from_number((double)cell->slice));
        json_array_append_new(cells, json_from_number((double)cell->row));
        for (size_t i = 0; i < slices->figure_count; i++)
            json_array_append_new(cells, json_from_number(round(cell->values[i] * 1e6) / 1e6));
    }
    return out;
}

void slices_deinit(struct slices *slices)
{
    array_free(&slices->cells);
    map_deinit(&slices->positions);
}
