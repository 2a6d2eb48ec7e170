/* What the job's own cgroup counted: its peak, what that was made of, and pressure. */
#pragma once

#include "writer/facts.h"
#include "writer/json.h"
#include "writer/series_info.h"

/* One reading gives the levels in this order. */
enum cgroup_series {
    CGROUP_USAGE,
    CGROUP_UNRECLAIMABLE,
    CGROUP_ANONYMOUS,
    CGROUP_SHMEM,
    CGROUP_KERNEL,
    CGROUP_CACHE,
    CGROUP_DIRTY,
    CGROUP_LEVELS,
    CGROUP_MEMORY_PRESSURE = CGROUP_LEVELS,
    CGROUP_CPU_PRESSURE,
    CGROUP_IO_PRESSURE,
    CGROUP_SERIES,
};

extern const struct series_info cgroup_series[CGROUP_SERIES];

struct cgroup_figures {
    long series_count, numbers[CGROUP_SERIES];
    double most[CGROUP_SERIES];
    struct cgroup_reading {
        double time_s, levels[CGROUP_LEVELS];
    } first, highest;
    double mapped_bytes; /* the most of the job's memory that was programs and mapped files */
    double held_bytes;   /* and the most that was not */
};

void cgroup_figures_init(struct cgroup_figures *figures);
/* Takes a row of any table. */
void cgroup_figures_add(struct cgroup_figures *figures, enum table_id table, const union cell *row);
/* The summary must have its peak already. */
void cgroup_figures_apply(const struct cgroup_figures *figures, const double facts[FACT_COUNT],
                          json_t *summary);
