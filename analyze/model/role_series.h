/* What each of the busiest roles used, in equal steps of a whole run. */
#pragma once

#include "analyze/model/run.h"

enum { ROLE_CORES, ROLE_READ, ROLE_WRITTEN, ROLE_RATES };

struct role_series {
    const char *role;
    double cpu_s, peak_memory_bytes; /* of the whole run, as in `procs` */
    number_array rates[ROLE_RATES];  /* unknown throughout, if the counter is */
    number_array memory_bytes;       /* the highest in each step */
};

typedef ARRAY(struct role_series) role_series_list;

/* Steps are made longer where all series together would have more than `most_values`. `out` must be
 * deinitialised, even after a failure. */
MUST_CHECK struct error *role_series_read(struct run *run, size_t most_roles, size_t most_steps,
                                          size_t most_values, role_series_list *out);
void role_series_deinit(role_series_list *list);
#define AUTO_ROLE_SERIES __attribute__((cleanup(role_series_deinit)))
