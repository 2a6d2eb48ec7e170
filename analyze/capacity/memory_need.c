#include "analyze/capacity/memory_need.h"

#include <math.h>

#include "analyze/model/weights.h"
#include "proc/base/text.h"
#include "writer/reduce/cgroup_figures.h"
#include "writer/series.h"

/* The kernel's stack and records for a thread, and its maps and files for a process. */
#define THREAD_BYTES (32 * KIB)
#define PROCESS_BYTES (64 * KIB)
/* For runprof, where the recording does not say; and the least, which it needs to save the run. */
#define PROFILER_WITH_STACKS_BYTES (64 * MIB)
#define PROFILER_BYTES (2 * MIB)

struct cgroup_need {
    double id, bytes;
};

struct level {
    double time_s, bytes;
};

struct reading {
    long shmem_series;
    ARRAY(struct level) shmem; /* the cgroup's */
    size_t next;
    double foreign_shmem_bytes;
    struct memory_need peak;
    double headline_bytes, most_shmem_bytes;
};

static double parts_of(const struct memory_need *need)
{
    return need->process_bytes + need->tmpfs_bytes + need->kernel_bytes + need->profiler_bytes;
}

double memory_need_bytes(const struct memory_need *need)
{
    return fmax(parts_of(need), need->cgroup_bytes);
}

double memory_need_ceiling(const struct memory_need *need)
{
    return fmax(parts_of(need) + need->doubt_bytes, need->cgroup_bytes);
}

double memory_need_others(const struct memory_need *need)
{
    return memory_need_bytes(need) - parts_of(need);
}

void memory_need_cover(struct memory_need *need, const struct memory_need *other)
{
    double ceiling_bytes = fmax(memory_need_ceiling(need), memory_need_ceiling(other));
    if (memory_need_bytes(other) > memory_need_bytes(need))
        *need = *other;
    need->doubt_bytes = ceiling_bytes - parts_of(need);
}

static void add_level(void *context, size_t series, double time_s, double value)
{
    struct reading *reading = context;
    if ((long)series != reading->shmem_series || isnan(value))
        return;
    double bytes = value - reading->foreign_shmem_bytes;
    *array_push(&reading->shmem) = (struct level){time_s, bytes};
    reading->most_shmem_bytes = fmax(reading->most_shmem_bytes, bytes);
}

/* What the cgroup had at the readings on both sides of that time. */
static double shmem_at(struct reading *reading, double time_s)
{
    size_t count = reading->shmem.count;
    while (reading->next < count && reading->shmem.items[reading->next].time_s <= time_s)
        reading->next++;
    if (!reading->next)
        return 0;
    const struct level *before = &reading->shmem.items[reading->next - 1];
    return fmin(before->bytes, before[reading->next < count].bytes);
}

static void add_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct reading *reading = context;
    double bytes = row[METRIC_MEMORY].number;
    if (!(bytes > 0) || isinf(bytes))
        return;
    /* Shared memory that is in no page table is in the total, but in none of its parts. */
    double own_shmem_bytes = bytes - known_or(row[METRIC_SPIKE].number, 0) -
                             row[METRIC_FILE].number - row[METRIC_ANONYMOUS].number;
    struct memory_need now = {
        .process_bytes = fmax(0, bytes - known_or(row[METRIC_FILE].number, 0)) +
                         known_or(row[METRIC_SWAP].number, 0) +
                         known_or(row[METRIC_HUGETLB].number, 0),
        .tmpfs_bytes = fmax(0, shmem_at(reading, row[TREE_TIME].number) - fmax(0, own_shmem_bytes)),
        .kernel_bytes = known_or(row[METRIC_PAGE_TABLES].number, 0) +
                        THREAD_BYTES * known_or(row[METRIC_THREADS].number, 1) +
                        PROCESS_BYTES * known_or(row[TREE_PROCESSES].number, 1),
        .mapped_bytes = fmax(reading->peak.mapped_bytes,
                             fmax(row[METRIC_FILE].number, row[METRIC_FILE_RSS].number))};
    reading->headline_bytes = fmax(reading->headline_bytes, bytes);
    reading->peak.mapped_bytes = now.mapped_bytes;
    if (parts_of(&now) > parts_of(&reading->peak))
        reading->peak = now;
}

/* A batch job is charged for all that its cgroup holds. Elsewhere, what was there will not be. */
static double foreign_bytes(const json_t *summary, const char *key)
{
    const json_t *cgroup = json_object_get(summary, "cgroup");
    return text_equal(json_text_at(cgroup, "owner"), "run")
               ? known_or(json_number_at(cgroup, key), 0)
               : 0;
}

static struct error *read_samples(const struct run *run, bool with_cgroup, struct reading *reading)
{
    AUTO_SERIES struct series_list list = {0};
    if (with_cgroup) {
        TRY(series_list_read(&run->recording, &list));
        reading->shmem_series = series_find(&list, cgroup_series[CGROUP_SHMEM].source,
                                            cgroup_series[CGROUP_SHMEM].name);
        reading->foreign_shmem_bytes = foreign_bytes(run->summary, "initial_shmem_bytes");
        TRY(series_scan(&run->recording, &list, add_level, reading));
    }
    column_set columns =
        MEMORY_COLUMNS | COLUMN(METRIC_THREADS) | COLUMN(TREE_TIME) | COLUMN(TREE_PROCESSES);
    return recording_scan(&run->recording, TABLE_TREE, columns, add_row, reading);
}

/* The peak that the summary infers may be above every sample, and the true one above that. */
static void add_unsampled(const json_t *summary, double headline_bytes, struct memory_need *need)
{
    double peak_bytes = summary_metric(summary, METRIC_PEAK_MEMORY);
    if (peak_bytes > headline_bytes + MIB)
        need->process_bytes = fmax(need->process_bytes, peak_bytes);
    double doubt_bytes = fmax(0, summary_number(summary, "peak", "at_most_bytes") - peak_bytes);
    if (text_equal(json_text_at(json_object_get(summary, "cgroup"), "peak_source"), "kernel"))
        doubt_bytes =
            fmin(doubt_bytes, summary_metric(summary, METRIC_PEAK_CGROUP_MEMORY) - parts_of(need));
    need->doubt_bytes = fmax(0, doubt_bytes);
}

static void add_cgroup(struct memory_tally *tally, struct cgroup_need need)
{
    array_each (known, &tally->cgroups) {
        if (known->id == need.id) {
            known->bytes = fmax(known->bytes, need.bytes);
            return;
        }
    }
    *array_push(&tally->cgroups) = need;
}

struct error *memory_tally_add(struct memory_tally *tally, const struct run *run)
{
    const json_t *summary = run->summary;
    double cgroup_bytes = summary_number(summary, "cgroup", "unreclaimable_bytes") -
                          foreign_bytes(summary, "initial_shmem_bytes") -
                          foreign_bytes(summary, "others_bytes");
    bool is_alone =
        !(strtol(json_text_at(json_object_get(summary, "tags"), "ranks"), NULL, 10) > 1);
    struct reading reading = {0};
    /* The cgroup's shared memory may be other ranks'. */
    struct error *error = read_samples(run, cgroup_bytes > 0 && is_alone, &reading);
    array_free(&reading.shmem);
    TRY(error);
    struct memory_need need = reading.peak, *sum = &tally->sum;
    add_unsampled(summary, reading.headline_bytes, &need);
    /* Files that no reading of the cgroup saw may have been there at the peak. */
    double files_bytes = known_or(summary_number(summary, "peak", "tmpfs_bytes"), 0);
    if (reading.most_shmem_bytes < files_bytes / 2)
        need.tmpfs_bytes = fmax(need.tmpfs_bytes, files_bytes);
    if (cgroup_bytes > 0)
        add_cgroup(tally,
                   (struct cgroup_need){summary_number(summary, "cgroup", "id"), cgroup_bytes});
    sum->ranks++;
    sum->process_bytes += need.process_bytes;
    sum->tmpfs_bytes += need.tmpfs_bytes;
    sum->kernel_bytes += need.kernel_bytes;
    sum->profiler_bytes +=
        fmax(PROFILER_BYTES, known_or(summary_number(summary, "sampling", "own_bytes"),
                                      run_has_stacks(run) ? PROFILER_WITH_STACKS_BYTES : 0));
    sum->doubt_bytes += need.doubt_bytes;
    sum->mapped_bytes = fmax(sum->mapped_bytes, need.mapped_bytes);
    return NULL;
}

struct memory_need memory_tally_finish(struct memory_tally *tally)
{
    array_each (cgroup, &tally->cgroups)
        tally->sum.cgroup_bytes += cgroup->bytes;
    array_free(&tally->cgroups);
    return tally->sum;
}
