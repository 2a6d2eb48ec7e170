/* A table's figures in equal slices of the run, from which the page adds up any window. Slices
 * grow longer as needed, so the size does not grow with the run. slices.js reads them. */
#pragma once

#include "proc/base/map.h"
#include "writer/json.h"

enum { SLICE_MOST_FIGURES = 4 };

struct slice_figure {
    const char *key;
    bool takes_highest; /* rather than the sum */
};

struct slice_cell {
    size_t slice, row;
    double values[SLICE_MOST_FIGURES];
};

/* The caller sets the first four members, and zeroes the rest. */
struct slices {
    const struct slice_figure *figures;
    size_t figure_count;
    double length_s;
    size_t finest; /* how many slices there are at first */

    int doublings;
    ARRAY(struct slice_cell) cells;
    struct map positions; /* plus one */
};

/* The finest slice that holds a sample, which stands for the moments just before its time. */
size_t slices_at(const struct slices *slices, double time_s);
/* `slice` is one of the finest. There is a value for each figure, which may be unknown. */
void slices_add(struct slices *slices, size_t slice, size_t row, const double *values);
/* `rows` has an object for each row, with what does not change over time. */
json_t *slices_to_json(const struct slices *slices, json_t *rows);
void slices_deinit(struct slices *slices);
#define AUTO_SLICES __attribute__((cleanup(slices_deinit)))
