/* Works out a run's summary from its rows, as they arrive and without keeping them. The sampler
 * feeds it while the job runs; a reader feeds it from a journal that was never finished. */
#pragma once

#include "writer/reduce/growth.h"
#include "writer/reduce/phases.h"
#include "writer/reduce/profile.h"
#include "writer/reduce/usage.h"
#include "writer/summary/summary.h"

struct summarizer {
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

void summarizer_init(struct summarizer *summarizer, double idle_below_percent);
/* A row_visitor for every table. */
void summarizer_add(void *summarizer, enum table_id table, const union cell *row);
/* Sets the summary's metrics and its "peak", "roles" and "hot". No rows may follow. */
void summarizer_finish(struct summarizer *summarizer, json_t *summary);
void summarizer_deinit(struct summarizer *summarizer);
