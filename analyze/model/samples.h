/* The one reader of a run's stack samples. They come in no order of time, and those of one thread
 * may overlap. */
#pragma once

#include "analyze/model/run.h"
#include "writer/stack_sample.h"

typedef void sample_visitor(void *context, const struct stack_sample *sample);

#define SAMPLE_TIME_COLUMNS (COLUMN(STACK_SAMPLE_START) | COLUMN(STACK_SAMPLE_TIME))

/* Every sound sample of the chosen roles, in or out of the window. Each has its seconds, stack,
 * activity and flags, and its times if the run is narrowed. Other columns are read only if in
 * `more`, since unpacking them is most of the cost. */
MUST_CHECK struct error *samples_scan(const struct run *run, size_t stack_count, column_set more,
                                      sample_visitor *visit, void *context);
/* The same for the times that tasks were suspended, which are no thread's. */
MUST_CHECK struct error *samples_scan_tasks(const struct run *run, size_t stack_count,
                                            sample_visitor *visit, void *context);

/* Whether it stands for moments somewhere in its stretch, rather than for all of the stretch. */
static inline bool sample_is_folded(const struct run *run, const struct stack_sample *sample)
{
    return run->folded && sample->seconds < 0.99 * (sample->end_s - sample->start_s);
}
