/* How a run stood to its limits: who held its memory at the peak, what it had in swap and in huge
 * pages, how long it was throttled, and which of its processes were killed for memory. */
#pragma once

#include "writer/facts.h"
#include "writer/json.h"
#include "writer/reduce/usage.h"
#include "writer/series_info.h"

/* The series that these figures are made from. */
extern const struct series_info limits_held_series, limits_throttled_series;

enum { LIMITS_HOLDERS = 3 };

struct limits {
    struct holder {
        const char *role; /* belongs to the usage */
        double bytes;
    } holders[LIMITS_HOLDERS];
    double peak_bytes, swap_bytes, with_swap_bytes, hugetlb_bytes;
    /* The last level of memory, and two earlier ones that give its rate. */
    struct memory_level {
        double time_s, bytes;
    } last, recent, earlier;
    long series_count, held_series, throttled_series;
    double cgroup_held_bytes, cgroup_peak_bytes, throttled_s;
    double job_at_cgroup_reading_bytes;
    json_t *kills; /* the first few */
    double kill_counts[KILL_POSSIBLE + 1];
};

void limits_init(struct limits *limits);
/* Takes a row of any table. `usage` groups by role, and has had the rows before it. */
void limits_add(struct limits *limits, const struct usage *usage, enum table_id table,
                const union cell *row);
/* The summary must have its outcome and its peak already. */
void limits_apply(const struct limits *limits, const double facts[FACT_COUNT], json_t *summary);
void limits_deinit(struct limits *limits);
