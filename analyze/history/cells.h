/* Sets like against like: the runs of two sides, as cells that agree in all but what is compared.
 */
#pragma once

#include "analyze/history/tally.h"
#include "analyze/store/groups.h"

struct comparison_cell {
    entry_list runs[SIDES];
};
typedef ARRAY(struct comparison_cell) cell_list;

struct cells {
    text_array fields; /* entry_field's keys that tell cells apart, those of --by first */
    cell_list paired;
    cell_list unpaired; /* each has runs on one side only */
};

/* Pairs on the keys in `by`, which may be NULL, and on every name, parameter and tag that varies
 * and that the sides share. `out` must be freed. */
void cells_pair(const entry_list sides[SIDES], const char *by, struct cells *out);
void cells_free(struct cells *cells);
#define AUTO_CELLS __attribute__((cleanup(cells_free)))

/* An object with the cell's value of each field: "1 → 4" where the sides differ in it. */
json_t *cell_labels(const struct cells *cells, const struct comparison_cell *cell);
/* The same as "op=check workers=2"; allocated. */
char *cell_caption(const struct cells *cells, const struct comparison_cell *cell);
/* The distinct values of a field, or "BASE'S → NEW'S" if the sides differ in them; allocated. */
char *cell_field(const struct comparison_cell *cell, const char *field);
