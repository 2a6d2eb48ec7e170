/* The metric table. One row gives a metric its name everywhere, its source in /proc, its unit and
 * how it adds up over a tree; parsing, storage, %{name}, comparison and the manual all follow it.
 * A name may go anywhere among the counters or the gauges. A counter from `status` is summed over a
 * process's threads, and a gauge from it is the first thread's.
 * Values are doubles indexed by `enum metric`, and NAN is unknown. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "proc/base/units.h"

enum metric {
    /* Counters: running totals, both sampled and reported for the whole run. */
    METRIC_CPU,
    METRIC_USER,
    METRIC_SYSTEM,
    METRIC_MINOR_FAULTS,
    METRIC_MAJOR_FAULTS,
    METRIC_VOLUNTARY_SWITCHES,
    METRIC_INVOLUNTARY_SWITCHES,
    METRIC_RUNQUEUE_WAIT,
    METRIC_SYSCALL_READ,
    METRIC_SYSCALL_WRITE,
    METRIC_STORAGE_READ,
    METRIC_STORAGE_WRITE,
    COUNTER_COUNT,
    LAST_COUNTER = COUNTER_COUNT - 1, /* so that the numbers go on without a gap */

    /* Gauges: levels, only sampled. */
    METRIC_MEMORY,
    METRIC_SPIKE,
    METRIC_RSS,
    METRIC_PSS,
    METRIC_USS,
    METRIC_ANONYMOUS,
    METRIC_FILE,
    METRIC_SHMEM,
    METRIC_FILE_RSS,
    METRIC_SWAP,
    METRIC_PAGE_TABLES,
    METRIC_HUGETLB,
    METRIC_HIGH_WATER,
    METRIC_THREADS,
    METRIC_STALLED_THREADS,
    SERIES_COUNT,
    LAST_GAUGE = SERIES_COUNT - 1,

    /* Results: one figure a run. */
    METRIC_WALL,
    METRIC_PEAK_MEMORY,
    METRIC_PEAK_PSS,
    METRIC_PEAK_USS,
    METRIC_PEAK_RSS_SUM,
    METRIC_LARGEST_PROCESS,
    METRIC_PROCESSES,
    METRIC_PEAK_THREADS,
    METRIC_STARTUP,
    METRIC_IDLE_SHARE,
    METRIC_IDLE_CPU,
    METRIC_IDLE_WAKEUPS,
    METRIC_CPU_EFFICIENCY,
    METRIC_MEMORY_GROWTH,
    METRIC_IO_WAIT,
    METRIC_WALL_EXCLUDING_IO,
    METRIC_NETWORK_RECEIVED,
    METRIC_NETWORK_SENT,
    METRIC_PEAK_GPU_MEMORY,
    METRIC_GPU_UTILIZATION,
    METRIC_GPU_ENERGY,
    METRIC_PROFILER_CPU,
    METRIC_THROTTLED,
    METRIC_PEAK_CGROUP_MEMORY,
    METRIC_COUNT,
};

enum metric_source { SOURCE_DERIVED, SOURCE_STATUS, SOURCE_IO, SOURCE_ROLLUP };

struct metric_info {
    const char *name;
    enum unit unit;
    const char *help;
    /* The "key: value" file that gives the metric, and its key there. */
    enum metric_source source;
    const char *key;
    bool tree_takes_largest; /* rather than the sum over processes */
    bool higher_is_better;
    enum metric peak_of; /* the gauge whose largest value this result is, or 0 */
    const char *words;   /* for a heading, as in the middle of a sentence; NULL to use the name */
};

extern const struct metric_info metric_table[METRIC_COUNT];

/* The metric of that name, or -1. */
int metric_find(const char *name);

/* Whether the run's summary holds the metric. */
static inline bool metric_in_summary(int metric)
{
    return metric < COUNTER_COUNT || metric >= SERIES_COUNT;
}

static inline bool metric_is_io(int metric)
{
    return metric_table[metric].source == SOURCE_IO;
}

void metrics_set_unknown(double *values, size_t count);

/* A sum that is unknown only when both terms are. */
static inline double known_sum(double a, double b)
{
    if (isnan(a))
        return b;
    return isnan(b) ? a : a + b;
}

static inline double known_or(double value, double fallback)
{
    return isnan(value) ? fallback : value;
}

/* A span's total time is the metric span.LABEL. */
#define SPAN_PREFIX "span."
/* The unit of any metric, a span too. The user's own have none. */
enum unit metric_unit(const char *name);
/* What a heading calls any metric: a built-in one's words, a span's label, or the name that the
 * user gave to one of their own. */
const char *metric_words(const char *name);
