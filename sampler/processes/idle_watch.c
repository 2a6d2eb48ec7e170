#include "sampler/processes/idle_watch.h"

#include <math.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "proc/cgroup_usage.h"

/* Enough for the kernel's housekeeping, and for little else. */
#define QUIET_CPU_S 0.002
/* In a cgroup that is always busy, asking is a waste. So many noes in a row bring a rest. */
enum { BUSY_CALLS = 4, RESTING_CALLS = 20 };

static void locate(struct idle_watch *watch, struct procfs *fs, pid_t pid)
{
    AUTO_FREE char *own_path = cgroup_cpu_usage_path(fs, getpid());
    watch->path = cgroup_cpu_usage_path(fs, pid);
    watch->counts_us = watch->path && own_path && text_equal(watch->path, own_path);
    watch->used_s = NAN;
    watch->located = true;
}

bool idle_watch_is_quiet(struct idle_watch *watch, struct procfs *fs, pid_t pid)
{
    if (!watch->located)
        locate(watch, fs, pid);
    if (!watch->path)
        return false;
    if (watch->resting_calls > 0) {
        watch->resting_calls--;
        return false;
    }
    /* First, since asking brings the cgroup's count of our time up to date. */
    double own_s = watch->counts_us ? clock_seconds(CLOCK_PROCESS_CPUTIME_ID) : 0;
    double before_s = watch->used_s;
    watch->used_s = cgroup_cpu_usage_s(fs, watch->path, &watch->file) - own_s;
    bool is_quiet = fabs(watch->used_s - before_s) < QUIET_CPU_S;
    watch->busy_calls = is_quiet ? 0 : watch->busy_calls + 1;
    if (watch->busy_calls == BUSY_CALLS) {
        watch->busy_calls = 0;
        watch->resting_calls = RESTING_CALLS;
    }
    return is_quiet;
}

void idle_watch_deinit(struct idle_watch *watch, struct procfs *fs)
{
    procfs_release(fs, &watch->file);
    free(watch->path);
    *watch = (struct idle_watch){0};
}
