/* What a cgroup counts, in version 1 or 2: CPU time, throttling and kills. Each count
 * covers all that runs in the cgroup, which may be more than one job. What cannot be read is NAN.
 */
#pragma once

#include "proc/procfs.h"

/* The allocated path of the file that counts the CPU time of a process's cgroup, or NULL. */
char *cgroup_cpu_usage_path(struct procfs *fs, pid_t pid);
double cgroup_cpu_usage_s(struct procfs *fs, const char *path, struct kept_file *kept);

/* The allocated path of the file in the directory that counts kills for lack of memory, or NULL.
 * Version 1 counts one only in the victim's own cgroup, whichever cgroup's limit was reached. */
char *cgroup_kills_path(const char *directory);
/* The kernel raises the count before it sends the signal. */
double cgroup_kills(struct procfs *fs, const char *path, struct kept_file *kept);

/* How long its CPU quota has held work back, summed over cores. */
double cgroup_throttled_s(const char *directory);
