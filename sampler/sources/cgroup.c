#include "sampler/sources/cgroup.h"

#include <math.h>

#include "proc/cgroup_memory.h"
#include "proc/cgroup_usage.h"

struct cgroup_state {
    struct recorder *recorder;
    const struct allocation *allocation;
    long held_series, throttled_series; /* NO_ROW without such a limit */
    double throttled_before_s;
};

static struct error *open_cgroup(const struct job_view *job, struct recorder *recorder, void **out)
{
    const struct allocation *allocation = job->allocation;
    if (!allocation->limit_directory && !allocation->quota_directory)
        return NULL;
    struct cgroup_state *state = *out = allocate(1, sizeof *state);
    *state = (struct cgroup_state){recorder, allocation, NO_ROW, NO_ROW, NAN};
    if (allocation->limit_directory)
        state->held_series = source_declare(recorder, &limits_held_series);
    if (allocation->quota_directory)
        state->throttled_before_s = cgroup_throttled_s(allocation->quota_directory);
    if (!isnan(state->throttled_before_s))
        state->throttled_series = source_declare(recorder, &limits_throttled_series);
    return NULL;
}

static void sample_cgroup(void *context, double now_s)
{
    const struct cgroup_state *state = context;
    const struct allocation *allocation = state->allocation;
    if (state->held_series != NO_ROW)
        source_give(state->recorder, state->held_series, now_s,
                    cgroup_memory_read(allocation->limit_directory).held_bytes);
    if (state->throttled_series != NO_ROW)
        source_give(state->recorder, state->throttled_series, now_s,
                    cgroup_throttled_s(allocation->quota_directory) - state->throttled_before_s);
}

const struct source cgroup_source = {
    .name = "cgroup", .period_s = 2, .open = open_cgroup, .sample = sample_cgroup, .close = free};
