/* Works out a run's summary from its rows, as they arrive and without keeping them. The sampler
 * feeds it while the job runs; a reader feeds it from a journal that was never finished. */
#pragma once

#include "writer/summary/growth.h"
#include "writer/summary/phases.h"
#include "writer/summary/profile.h"
#include "writer/summary/summary.h"
#include "writer/summary/usage.h"

struct digest {
    union cell last[TREE_COLUMNS];
    double peaks[SERIES_COUNT];
    double peak_time_s;
    bool peak_inferred;
    struct phases phases;
    struct growth growth;
    struct usage usage;
    struct profile profile;
    number_array cpu_s; /* by stack */
    double activity_s[ACTIVITY_COUNT];
};

void digest_init(struct digest *digest, double idle_below_percent);
/* A row_visitor for every table. */
void digest_add(void *digest, enum table_id table, const union cell *row);
/* Sets the summary's metrics and its "peak", "roles" and "hot". No rows may follow. */
void digest_finish(struct digest *digest, json_t *summary);
void digest_deinit(struct digest *digest);
