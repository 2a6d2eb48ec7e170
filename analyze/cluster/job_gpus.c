#include "analyze/cluster/job_gpus.h"

#include "analyze/model/gpu_rows.h"
#include "analyze/store/jobs.h"

static void set_metrics(struct entry *job, double utilization, double peak_bytes, double energy_j)
{
    job->metrics[METRIC_GPU_UTILIZATION] = utilization;
    job->metrics[METRIC_PEAK_GPU_MEMORY] = peak_bytes;
    job->metrics[METRIC_GPU_ENERGY] = energy_j;
}

/* Ranks that each know their energy had their GPUs to themselves, so their summaries are enough. */
static struct error *load_job(struct entry *job)
{
    double busy_s = 0, peak_bytes = 0, energy_j = 0;
    array_each (rank, &job->ranks) {
        const double *metrics = (*rank)->metrics;
        busy_s += metrics[METRIC_GPU_UTILIZATION] * metrics[METRIC_WALL];
        peak_bytes += metrics[METRIC_PEAK_GPU_MEMORY];
        energy_j += metrics[METRIC_GPU_ENERGY];
    }
    if (!isnan(busy_s + peak_bytes + energy_j)) {
        set_metrics(job, busy_s / (double)job->ranks.count / job->metrics[METRIC_WALL], peak_bytes,
                    energy_j);
        return NULL;
    }
    AUTO_GPU_ROWS struct gpu_rows rows;
    TRY(gpu_rows_of_job(job, NULL, &rows));
    if (!rows.why_unmeasured)
        set_metrics(job, rows.utilization, rows.peak_bytes, rows.energy_j);
    return NULL;
}

struct error *job_gpus_load(const entry_list *runs)
{
    array_each (job, runs)
        if (job_has_gpu_metrics(*job) && isnan((*job)->metrics[METRIC_PEAK_GPU_MEMORY]))
            TRY(load_job(*job));
    return NULL;
}
