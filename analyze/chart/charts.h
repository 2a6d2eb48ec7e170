/* The charts that `plot` writes singly and the page for many runs holds. */
#pragma once

#include "analyze/chart/chart.h"
#include "analyze/history/compare.h"

/* series.c: one run's CPU, memory by role, or I/O over time. */
enum series_kind { SERIES_CPU, SERIES_MEMORY, SERIES_IO };
MUST_CHECK struct error *chart_series(struct chart chart, struct run *run, enum series_kind kind);

/* curves.c: any sampled metric or series by its name, with a line for each instance. */
MUST_CHECK struct error *chart_curves(struct chart chart, const struct run *run, const char *name);

/* history.c: like runs over time. `blessings` may be NULL. */
void chart_history(struct chart chart, const entry_list *runs, const char *metric,
                   const char *caption, const json_t *blessings);

/* groups.c */
void chart_distribution(struct chart chart, const entry_list *runs, const char *metric,
                        const char *fields);
/* A bar, or a curve, for each combination of the other parameters. */
void chart_bars(struct chart chart, const entry_list *runs, const char *metric, const char *key);
void chart_scaling(struct chart chart, const entry_list *runs, const char *metric, const char *key);
/* From the rows of `compare`. */
void chart_comparison(struct chart chart, const json_t *rows, const char *metric);

/* ranks.c: from the rows of `job`. */
void chart_ranks(struct chart chart, const json_t *rows, const char *metric);

/* An axis for a built-in metric or a user's own. */
struct axis metric_axis(const char *metric, double low, double high);
