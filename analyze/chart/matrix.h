/* Cells that differ in their parameters, sorted into the panels, rows and series of a figure. */
#pragma once

#include "analyze/store/groups.h"
#include "proc/base/map.h"

struct matrix_cell {
    json_t *settings;    /* each parameter's value, as text */
    const void *subject; /* what is drawn there */
    double low, high;    /* the range that it needs */
    size_t panel, row, series;
};

struct matrix {
    ARRAY(struct matrix_cell) cells;
    size_t left_out;                   /* cells past the most that a figure holds */
    struct names panels, rows, series; /* their labels */
    char *shared;                      /* the settings that every cell has */
    group_list groups;                 /* the subjects, in a matrix of runs */
};

void matrix_deinit(struct matrix *matrix);
#define AUTO_MATRIX __attribute__((cleanup(matrix_deinit)))

/* Takes over the settings. */
void matrix_add(struct matrix *matrix, json_t *settings, const void *subject, double low,
                double high);
/* The fields that keep unlike runs apart, as `compare` would, with `keys` first and `panel` among
 * them; allocated. Either may be NULL. */
char *matrix_fields(const entry_list *runs, const char *keys, const char *panel);
/* Adds a cell for each group by `fields`, whose range lies between two quantiles of the metric. */
void matrix_add_runs(struct matrix *matrix, const entry_list *runs, const char *fields,
                     const char *metric, double low_quantile, double high_quantile);
size_t matrix_count_values(const struct matrix *matrix, const char *key);
/* Labels and sorts the cells. `series` is a parameter, or NULL for none. Without `panel`, and if
 * two or more others vary, the panels follow the first of `by` that does, or else the one that has
 * most values. `by` may be NULL. */
void matrix_arrange(struct matrix *matrix, const char *panel, const char *series, const char *by);

/* A field's name among the settings: without `tag.`, where that says the same. */
const char *matrix_key(const char *field);
/* All of a cell's labels; allocated. */
char *matrix_describe(const struct matrix *matrix, const struct matrix_cell *cell);

/* Whether --panel, which may be NULL, divides the runs, or the cells that differ in `fields`. */
MUST_CHECK struct error *matrix_check_panel(const entry_list *runs, const char *panel);
MUST_CHECK struct error *matrix_check_compared_panel(const text_array *fields, const char *panel);
