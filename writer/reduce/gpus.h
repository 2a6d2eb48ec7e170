/* The job's GPUs: from their rows and series to the summary's `gpu`, `gpus` and GPU metrics. */
#pragma once

#include "writer/facts.h"
#include "writer/gpu_info.h"
#include "writer/json.h"
#include "writer/reduce/usage.h"

/* Zeroed, it is empty. */
struct gpus {
    struct names uuids;
    ARRAY(struct gpu_totals) totals; /* in the same order */
    struct map by_series;
    size_t series_count;
    double reading_s, peak_bytes; /* of all GPUs together */
};

/* Takes a row of any table. `usage` groups by role, and has had the rows before it. */
void gpus_add(struct gpus *gpus, const struct usage *usage, enum table_id table,
              const union cell *row);
/* The summary must have its wall time already. */
void gpus_apply(const struct gpus *gpus, const double facts[FACT_COUNT], json_t *summary);
void gpus_deinit(struct gpus *gpus);
