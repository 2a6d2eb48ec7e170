/* One metric's history in one group, as the trend's table and the page both need it. */
#pragma once

#include "analyze/statistics/segments.h"
#include "analyze/store/groups.h"

enum { TREND_FEWEST_RUNS = 8 };

struct history {
    /* Those with a value above 0. Where runs are repeated, the first stands for their median. */
    entry_list runs;
    size_t repeats; /* how many runs were folded in so */
    number_array logarithms;
    struct segments segments;
};

void history_fit(const entry_list *runs, const char *metric, struct history *out);
void history_deinit(struct history *history);
#define AUTO_HISTORY __attribute__((cleanup(history_deinit)))
/* Appends a row for each step and each drift. A step's has its range, which is also in its part of
 * `segments`, as places in `runs`. */
void history_add_events(const struct history *history, const char *metric, json_t *rows);
/* Appends a row for each outlier, and warns if the latest run is one. */
void history_add_outliers(const struct history *history, const char *metric, json_t *rows,
                          struct answer *answer);
