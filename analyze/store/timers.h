/* A run's spans as metrics. Few questions need them, and a model may have thousands, so an entry
 * has none until they are loaded. */
#pragma once

#include "analyze/model/spans.h"
#include "analyze/store/entry.h"

/* Fills each entry's `timers`, and its ranks'. Loading twice does nothing. */
MUST_CHECK struct error *timers_load(const entry_list *runs);
/* Appends one recording's marked sections, then those of its timer files that have other labels,
 * and sorts them. Such a file has no times, so a part of a run has none of its timers. */
void timers_of_run(const json_t *summary, const struct spans *spans, bool is_part, timer_list *out);

/* Joins the timers of ranks. A rank that lacks a label has no part in its figures. */
struct timer_merger {
    struct names labels;
    timer_list timers;
};
void timer_merger_add(struct timer_merger *merger, const timer_list *timers);
/* Returns them sorted, and leaves the merger empty. */
timer_list timer_merger_take(struct timer_merger *merger);

/* The rank that was the slowest in most of the runs, and in how many; NAN if none is known. */
double timers_slowest_rank(const entry_list *runs, const char *metric, size_t *times);
/* The host of one of a job's ranks, or "". */
NEVER_NULL const char *timers_host_of(const struct entry *job, double rank);
