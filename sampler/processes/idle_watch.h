/* Tells with one read that none of a job's processes can have done much, from the CPU time of its
 * cgroup. That counts whatever else is in the cgroup too, so it errs towards saying no. */
#pragma once

#include "proc/procfs.h"

struct idle_watch {
    bool located;
    char *path; /* of the cgroup's count, or NULL */
    bool counts_us;
    struct kept_file file;
    int busy_calls, resting_calls;
    double used_s; /* at the last reading, less our own time */
};

/* Whether the cgroup of `pid` has used next to no CPU since the last call, our own aside. */
bool idle_watch_is_quiet(struct idle_watch *watch, struct procfs *fs, pid_t pid);
void idle_watch_deinit(struct idle_watch *watch, struct procfs *fs);
