/* The share of the machine that a process may use: its CPU affinity, and the tightest limits of
 * its cgroup and that cgroup's ancestors, version 1 or 2. */
#pragma once

#include "proc/procfs.h"

struct allocation {
    double cores, memory_bytes;
    const char *cores_source;  /* "machine", "affinity" or "cgroup" */
    const char *memory_source; /* "machine" or "cgroup" */
    /* The cgroups with the tightest memory limit and CPU quota. NULL where there is none. */
    char *limit_directory, *quota_directory;
    char *kills_path; /* of the nearest count of kills for memory, or NULL */
};

/* Falls back on the whole machine for what cannot be read. */
void allocation_read(struct procfs *fs, pid_t pid, struct allocation *out);
void allocation_deinit(struct allocation *allocation);

/* The cores that one thread may run on. */
struct affinity {
    int count, first;
};

/* Leaves `out` as it is if that cannot be read. */
void affinity_read(const struct procfs *fs, pid_t tid, struct affinity *out);
