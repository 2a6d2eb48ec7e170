/* The GPUs of a run or of a parallel job, each once. A GPU that only the job's ranks share is the
 * job's, though each rank took the others for strangers. */
#pragma once

#include "analyze/model/gpu_use.h"
#include "analyze/model/timeline.h"

struct gpu_rows {
    json_t *gpus, *processes; /* docs/gpu.md lists their members */
    /* How busy each GPU was, for the first few: for the job, or for anyone where only that is
     * known. */
    struct gpu_sparkline {
        number_array busy;
        bool is_anyones;
    } sparklines[8];
    /* In equal steps, the least and the most among the GPUs for which the job's own is known. */
    struct gpu_range {
        number_array least, most;
    } use, memory;
    struct stretch extent;
    double utilization, peak_bytes, energy_j; /* of all of them, as the metrics of those names */
    double allotted, unused;                  /* each the least that is certain, or unknown */
    char *why_unmeasured;                     /* NULL if no rank gave a reason */
};

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *gpu_rows_of_run(struct run *run, struct gpu_rows *out);
/* `request` narrows each rank in its own time. NULL for all of the job. */
MUST_CHECK struct error *gpu_rows_of_job(const struct entry *job, const struct request *request,
                                         struct gpu_rows *out);
void gpu_rows_deinit(struct gpu_rows *rows);
#define AUTO_GPU_ROWS __attribute__((cleanup(gpu_rows_deinit)))
