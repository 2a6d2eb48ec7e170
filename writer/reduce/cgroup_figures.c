#include "writer/reduce/cgroup_figures.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/summary/summary.h"

/* A first reading that is later than this may show the run's own doing. */
#define AT_LAUNCH_S 0.25
#define CLEARLY_HIGHER 1.05
#define PRESSURE_HELP "Time in which some thread in the job's cgroup waited for the resource"

/* The page draws those whose titles agree up to the slash in one chart, with the first's help. */
const struct series_info cgroup_series[CGROUP_SERIES] = {
    [CGROUP_USAGE] = {"cgroup", "usage_bytes", NULL, UNIT_BYTES,
                      "All that the job's cgroup counts against a memory limit",
                      .title = "Memory of the cgroup / all"},
    [CGROUP_UNRECLAIMABLE] = {"cgroup", "unreclaimable_bytes", NULL, UNIT_BYTES,
                              "The part that the kernel cannot free without swap",
                              .title = "Memory of the cgroup / cannot be reclaimed"},
    [CGROUP_ANONYMOUS] = {"cgroup", "anonymous_bytes", NULL, UNIT_BYTES,
                          "Of every process in the job's cgroup, runprof too",
                          .title = "Memory of the cgroup, without file cache / heaps and stacks"},
    [CGROUP_SHMEM] = {"cgroup", "shmem_bytes", NULL, UNIT_BYTES,
                      "With files in /dev/shm or another tmpfs, mapped or not",
                      .title =
                          "Memory of the cgroup, without file cache / shared memory and tmpfs"},
    [CGROUP_KERNEL] = {"cgroup", "kernel_bytes", NULL, UNIT_BYTES,
                       "Page tables, buffers, and what the kernel remembers of files",
                       .title = "Memory of the cgroup, without file cache / kernel"},
    [CGROUP_CACHE] = {"cgroup", "cache_bytes", NULL, UNIT_BYTES,
                      "Pages of files, which the kernel frees when memory is short",
                      .title = "Memory of the cgroup / file cache"},
    [CGROUP_DIRTY] = {"cgroup", "dirty_bytes", NULL, UNIT_BYTES,
                      "File cache that must reach storage before it can be freed",
                      .title = "Memory of the cgroup / cache not yet written"},
    [CGROUP_MEMORY_PRESSURE] = {"cgroup", "memory_pressure_s", NULL, UNIT_SECONDS, PRESSURE_HELP,
                                .is_counter = true, .title = "Share of time stalled / for memory"},
    [CGROUP_CPU_PRESSURE] = {"cgroup", "cpu_pressure_s", NULL, UNIT_SECONDS, PRESSURE_HELP,
                             .is_counter = true, .title = "Share of time stalled / for a core"},
    [CGROUP_IO_PRESSURE] = {"cgroup", "io_pressure_s", NULL, UNIT_SECONDS, PRESSURE_HELP,
                            .is_counter = true, .title = "Share of time stalled / for a disk"},
};

void cgroup_figures_init(struct cgroup_figures *figures)
{
    *figures = (struct cgroup_figures){.first.time_s = NAN};
    for (size_t i = 0; i < CGROUP_SERIES; i++)
        figures->numbers[i] = NO_ROW;
    metrics_set_unknown(figures->most, CGROUP_SERIES);
    metrics_set_unknown(figures->first.levels, CGROUP_LEVELS);
    figures->highest = figures->first;
}

static void add_series(struct cgroup_figures *figures, const union cell *row)
{
    for (size_t i = 0; i < CGROUP_SERIES; i++)
        if (series_info_is_declared_by(&cgroup_series[i], row))
            figures->numbers[i] = figures->series_count;
    figures->series_count++;
}

static void add_value(struct cgroup_figures *figures, size_t series, double time_s, double value)
{
    if (series == CGROUP_USAGE && isnan(figures->first.time_s))
        figures->first.time_s = time_s;
    if (series == CGROUP_USAGE && value > known_or(figures->most[series], -1))
        figures->highest.time_s = time_s;
    figures->most[series] = fmax(figures->most[series], value);
    if (series < CGROUP_LEVELS && time_s == figures->first.time_s)
        figures->first.levels[series] = value;
    if (series < CGROUP_LEVELS && time_s == figures->highest.time_s)
        figures->highest.levels[series] = value;
}

static void add_tree(struct cgroup_figures *figures, const union cell *row)
{
    double mapped_bytes = fmax(row[METRIC_FILE].number, row[METRIC_FILE_RSS].number);
    figures->mapped_bytes = fmax(figures->mapped_bytes, mapped_bytes);
    figures->held_bytes = fmax(figures->held_bytes, row[METRIC_MEMORY].number - mapped_bytes);
}

void cgroup_figures_add(struct cgroup_figures *figures, enum table_id table, const union cell *row)
{
    if (table == TABLE_TREE)
        add_tree(figures, row);
    if (table == TABLE_SERIES)
        add_series(figures, row);
    if (table != TABLE_SERIES_SAMPLES)
        return;
    long number = row_number(row[SERIES_SAMPLE_SERIES], (size_t)figures->series_count);
    for (size_t i = 0; number != NO_ROW && i < CGROUP_SERIES; i++)
        if (figures->numbers[i] == number)
            add_value(figures, i, row[SERIES_SAMPLE_TIME].number, row[SERIES_SAMPLE_VALUE].number);
}

static void set_peaks(const struct cgroup_figures *figures, const double facts[FACT_COUNT],
                      json_t *summary)
{
    json_t *section = json_section(summary, "cgroup");
    double mark_bytes = facts[FACT_CGROUP_MARK], first_mark_bytes = facts[FACT_CGROUP_FIRST_MARK];
    /* The job is read more often than its cgroup, and its spikes are known. The cgroup cannot have
     * counted more than its mark, though, as when processes left it. */
    double job_bytes = fmax(figures->held_bytes,
                            summary_metric(summary, METRIC_PEAK_MEMORY) - figures->mapped_bytes);
    double unreclaimable_bytes =
        isnan(figures->most[CGROUP_UNRECLAIMABLE])
            ? NAN
            : fmax(figures->most[CGROUP_UNRECLAIMABLE], fmin(job_bytes, mark_bytes));
    double seen_bytes = fmax(figures->most[CGROUP_USAGE], unreclaimable_bytes);
    bool has_risen = mark_bytes > first_mark_bytes;
    double peak_bytes = has_risen ? fmax(mark_bytes, seen_bytes) : seen_bytes;
    summary_set_metric(summary, METRIC_PEAK_CGROUP_MEMORY, peak_bytes);
    json_set_text(section, "peak_source", peak_bytes >= mark_bytes ? "kernel" : "samples");
    json_set_number(section, "unreclaimable_bytes", round(unreclaimable_bytes));
    bool was_higher =
        figures->first.time_s < AT_LAUNCH_S && first_mark_bytes > CLEARLY_HIGHER * peak_bytes;
    json_set_number(section, "earlier_peak_bytes", was_higher ? first_mark_bytes : NAN);
}

static void set_readings(const struct cgroup_figures *figures, json_t *section)
{
    json_t *highest = json_section(section, "highest_sample"),
           *pressure = json_section(section, "pressure");
    json_set_number(highest, "time_s", figures->highest.time_s);
    for (size_t i = 0; i < CGROUP_LEVELS; i++)
        json_set_number(highest, cgroup_series[i].name, figures->highest.levels[i]);
    for (size_t i = CGROUP_LEVELS; i < CGROUP_SERIES; i++)
        json_set_number(pressure, cgroup_series[i].name, figures->most[i]);
    const struct cgroup_reading *first = &figures->first;
    bool is_early = first->time_s < AT_LAUNCH_S;
    json_set_number(section, "initial_cache_bytes", is_early ? first->levels[CGROUP_CACHE] : NAN);
    json_set_number(section, "initial_shmem_bytes", is_early ? first->levels[CGROUP_SHMEM] : NAN);
    json_set_number(section, "initial_kernel_bytes", is_early ? first->levels[CGROUP_KERNEL] : NAN);
}

void cgroup_figures_apply(const struct cgroup_figures *figures, const double facts[FACT_COUNT],
                          json_t *summary)
{
    static const char *const owners[OWNER_COUNT] = {[OWNER_SHARED] = "shared",
                                                    [OWNER_RUN] = "run",
                                                    [OWNER_SLURM] = "slurm",
                                                    [OWNER_PBS] = "pbs",
                                                    [OWNER_LSF] = "lsf"};
    long owner = row_number((union cell){facts[FACT_CGROUP_OWNER]}, OWNER_COUNT);
    if (owner == NO_ROW)
        return;
    json_t *section = json_section(summary, "cgroup");
    json_set_text(section, "owner", owners[owner]);
    if (owner == OWNER_SHARED || isnan(figures->most[CGROUP_USAGE]))
        return;
    const json_t *allocation = json_object_get(summary, "allocation");
    bool has_limit = text_equal(json_text_at(allocation, "memory_source"), "cgroup");
    json_set_number(section, "limit_bytes",
                    has_limit ? json_number_at(allocation, "memory_bytes") : NAN);
    set_peaks(figures, facts, summary);
    set_readings(figures, section);
}
