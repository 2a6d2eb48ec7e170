/* The CPU time of the busiest kinds of thread in each role, in equal steps of a whole run. */
#pragma once

#include "analyze/model/run.h"

struct thread_series {
    const char *role;
    char *kind;
    double cpu_s; /* of the whole run, as in `procs --by thread` */
    number_array cores;
    /* Placed in time by stack samples. Otherwise by the threads' own rows, which are rarer. */
    bool is_from_stacks;
};

typedef ARRAY(struct thread_series) thread_series_list;

/* A kind that is kept is kept in every role that has it. Steps are made longer where all series
 * together would have more than `most_values`. `out` must be deinitialised, even after a failure.
 */
MUST_CHECK struct error *thread_series_read(struct run *run, size_t most_series, size_t most_steps,
                                            size_t most_values, thread_series_list *out);
void thread_series_deinit(thread_series_list *list);
#define AUTO_THREAD_SERIES __attribute__((cleanup(thread_series_deinit)))
