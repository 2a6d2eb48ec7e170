/* What the whole job used while a span was open. */
#pragma once

#include "analyze/model/run.h"
#include "analyze/model/spans.h"

struct usage_point {
    double time_s, cpu_s, memory_bytes;
};
typedef ARRAY(struct usage_point) usage_points;

/* Unknown, if there are too few points. */
struct span_usage {
    double cpu_s, peak_memory_bytes;
};

/* Appends the tree's samples, unless the times of the run's spans cannot be trusted. */
MUST_CHECK struct error *usage_points_read(const struct run *run, usage_points *out);
struct span_usage span_usage_of(const usage_points *points, struct stretch span);
/* Spans that overlap count once. It sorts the group's stretches. */
struct span_usage span_usage_of_group(const usage_points *points, const struct span_group *group);
