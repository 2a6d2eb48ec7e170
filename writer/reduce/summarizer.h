/* A run's summary is a function of its description and its rows, and this is that function. The
 * recorder feeds it while the job runs, and a reader feeds it from a journal. It keeps each
 * distinct frame, stack, role, label and phase, but no samples. */
#pragma once

#include "writer/facts.h"
#include "writer/reduce/cgroup_figures.h"
#include "writer/reduce/gpus.h"
#include "writer/reduce/growth.h"
#include "writer/reduce/limits.h"
#include "writer/reduce/peak_holders.h"
#include "writer/reduce/phases.h"
#include "writer/reduce/profile.h"
#include "writer/reduce/usage.h"
#include "writer/summary/summary.h"

struct summarizer {
    json_t *description;
    union cell last[TREE_COLUMNS];
    double peaks[SERIES_COUNT];
    double peak_time_s;
    bool peak_inferred;
    struct phases phases;
    struct growth growth;
    struct usage usage;
    struct limits limits;
    struct cgroup_figures cgroup;
    struct gpus gpus;
    struct profile profile;
    struct peak_holders holders;
    number_array cpu_s, wait_s; /* by stack */
    double activity_s[ACTIVITY_COUNT];
    double stack_samples;
    text_array labels;
    json_t *own_metrics, *warnings, *timers, *software;
    double facts[FACT_COUNT];
};

/* Keeps a reference to the description, which holds the run's settings. */
void summarizer_init(struct summarizer *summarizer, json_t *description);
/* A row_visitor for every table. */
void summarizer_add(void *summarizer, enum table_id table, const union cell *row);

enum summary_detail {
    SUMMARY_BRIEF, /* without the leading roles and functions, which take long to find */
    SUMMARY_FULL,
};

/* A new summary of the rows so far. More may follow. */
json_t *summarizer_summary(const struct summarizer *summarizer, enum summary_detail detail);
void summarizer_deinit(struct summarizer *summarizer);
