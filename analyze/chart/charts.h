/* The figures that `plot` writes singly and the pages hold. The caller destroys each. */
#pragma once

#include "analyze/chart/chart.h"
#include "analyze/history/compare.h"
#include "analyze/model/run.h"

/* series.c: one run's CPU, memory by role, or I/O over time. */
enum series_kind { SERIES_CPU, SERIES_MEMORY, SERIES_IO };
MUST_CHECK struct error *chart_series(struct run *run, enum series_kind kind, struct figure **out);

/* curves.c: any sampled metric or series by its name, with a line for each instance. */
MUST_CHECK struct error *chart_curves(const struct run *run, const char *name, struct figure **out);

/* history.c: like runs over time. `blessings` may be NULL. */
struct figure *chart_history(const entry_list *runs, const char *metric, const char *caption,
                             const json_t *blessings);

/* ranks.c: from the rows of `job`. Each bar has the class rank-N. `straggler` may be NAN. */
struct figure *chart_ranks(const json_t *rows, const char *metric, double straggler);

/* The rest draw a matrix, with a panel for each value of the parameter `panel`. If that is NULL,
 * they choose one. */

/* distribution.c: the runs of each group by `fields`. */
struct figure *chart_distribution(const entry_list *runs, const char *metric, const char *fields,
                                  const char *panel);
/* bars.c, scaling.c: the median of each combination of `keys` and the other parameters. */
struct figure *chart_bars(const entry_list *runs, const char *metric, const char *keys,
                          const char *panel);
struct figure *chart_scaling(const entry_list *runs, const char *metric, const char *key,
                             const char *panel);
/* comparison.c: from the document of `compare`. */
struct figure *chart_comparison(const struct request *request, const json_t *comparison,
                                const char *metric);
