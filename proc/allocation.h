/* The share of the machine that a process may use: its CPU affinity, and the tightest limits of
 * its cgroup and that cgroup's ancestors, version 1 or 2. */
#pragma once

#include "proc/procfs.h"

struct allocation {
    double cores, memory_bytes;
    const char *cores_source;  /* "machine", "affinity" or "cgroup" */
    const char *memory_source; /* "machine" or "cgroup" */
    /* The process's own memory cgroup and the one that sets the limit. NULL where there is none. */
    char *memory_directory, *limit_directory;
};

/* Falls back on the whole machine for what cannot be read. */
void allocation_read(struct procfs *fs, pid_t pid, struct allocation *out);
void allocation_deinit(struct allocation *allocation);

/* The allocated path of the file that counts the CPU time of a process's cgroup, or NULL. */
char *allocation_cpu_usage_path(struct procfs *fs, pid_t pid);
/* What that file shows, or NAN. */
double allocation_cpu_usage_s(struct procfs *fs, const char *path, struct kept_file *kept);

/* How many processes the kernel has killed there for lack of memory, or NAN. */
double allocation_oom_kills(const struct allocation *allocation);
