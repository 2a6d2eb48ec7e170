/* The job's cgroup in words: what it counted, and why that is not the job's peak. */
#pragma once

#include "proc/base/buffer.h"
#include "writer/json.h"

/* Appends nothing if no cgroup was read. */
void describe_cgroup(const json_t *summary, struct buffer *out);
/* The same, but only where the reader would otherwise be surprised. */
void describe_cgroup_if_notable(const json_t *summary, struct buffer *out);
/* What the highest sample was made of; how long threads stalled. Nothing where that is unknown. */
void describe_cgroup_parts(const json_t *summary, struct buffer *out);
void describe_cgroup_pressure(const json_t *summary, struct buffer *out);

/* What Slurm's accounting may give as MaxRSS, or NAN if the cgroup is not one of Slurm's. */
double cgroup_sacct_bytes(const json_t *summary);
/* Appends "sacct may say ...", for a cgroup of that version. */
void describe_sacct(double bytes, double version, struct buffer *out);
