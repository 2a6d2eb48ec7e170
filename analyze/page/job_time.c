#include "analyze/page/job_time.h"

#include <math.h>

#include "analyze/model/timeline.h"
#include "analyze/page/step_data.h"

enum { MOST_STEPS = 2000 };
#define FINEST_STEP_S 0.01

static json_t *put_series(json_t *object, const struct timeline *timeline, double cpu_s)
{
    json_t *time = json_section(object, "time");
    json_set_number(time, "length", timeline->end_s);
    json_set_number(time, "cpu", cpu_s);
    step_data_set(time, "cores", &timeline->cores, CORES_RESOLUTION);
    step_data_set(time, "peakCores", &timeline->peak_cores, CORES_RESOLUTION);
    step_data_set(time, "memory", &timeline->memory_bytes, 1);
    step_data_set(time, "read", &timeline->read_bytes_per_s, 1);
    step_data_set(time, "written", &timeline->write_bytes_per_s, 1);
    return time;
}

static bool has_samples(const struct timeline *timeline)
{
    return timeline->cores.count && !isnan(timeline->cores.items[0]);
}

struct error *time_outline_set(json_t *object, const struct run *run, size_t steps)
{
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(run, steps, &timeline));
    if (!has_samples(&timeline))
        return NULL;
    json_t *time = put_series(object, &timeline, summary_metric(run->summary, METRIC_CPU));
    json_set_number(time, "peakTime", summary_number(run->summary, "peak", "time_s"));
    json_set_number(time, "peakMemory", summary_metric(run->summary, METRIC_PEAK_MEMORY));
    return NULL;
}

static void add_series(number_array *sum, const number_array *part)
{
    while (sum->count < part->count)
        *array_push(sum) = NAN;
    for (size_t i = 0; i < part->count; i++)
        sum->items[i] = known_sum(sum->items[i], part->items[i]);
}

static struct error *add_rank(struct timeline *sum, const struct entry *rank, size_t steps)
{
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, rank));
    AUTO_TIMELINE struct timeline part;
    TRY(timeline_read_over(&run, (struct stretch){0, sum->end_s}, steps, &part));
    for (size_t i = 0; i < steps; i++)
        part.peak_cores.items[i] = fmax(part.peak_cores.items[i], part.cores.items[i]);
    add_series(&sum->cores, &part.cores);
    add_series(&sum->peak_cores, &part.peak_cores);
    add_series(&sum->memory_bytes, &part.memory_bytes);
    add_series(&sum->read_bytes_per_s, &part.read_bytes_per_s);
    add_series(&sum->write_bytes_per_s, &part.write_bytes_per_s);
    return NULL;
}

struct error *page_add_job_time(struct page *page, const struct entry *job)
{
    AUTO_TIMELINE struct timeline sum = {0};
    array_each (rank, &job->ranks)
        sum.end_s = fmax(sum.end_s, (*rank)->metrics[METRIC_WALL]);
    size_t steps = (size_t)fmin(fmax(sum.end_s / FINEST_STEP_S, 1), MOST_STEPS);
    array_each (rank, &job->ranks)
        TRY(add_rank(&sum, *rank, steps));
    if (!has_samples(&sum))
        return NULL;
    double peak_bytes = NAN;
    array_each (bytes, &sum.memory_bytes)
        peak_bytes = fmax(peak_bytes, *bytes);
    json_set_number(put_series(page->data, &sum, job->metrics[METRIC_CPU]), "peakMemory",
                    peak_bytes);
    page_open_section(page, "time", "Over time");
    page_add_scope(page);
    page_close_section(page);
    return NULL;
}
