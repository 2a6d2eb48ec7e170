/* Where a process's cgroups lie in the file system, in version 1 or 2. */
#pragma once

#include "proc/procfs.h"

/* A process's directory in one hierarchy, whose first `mount_length` bytes are the top. */
struct cgroup_place {
    char *directory; /* allocated; NULL if the hierarchy is not mounted */
    size_t mount_length;
};

/* Fills one place for each of the controllers, such as "memory". */
void cgroup_locate(struct procfs *fs, pid_t pid, const char *const *controllers, size_t count,
                   struct cgroup_place *places);
/* Shortens the directory to its parent's. Returns false at the top. */
bool cgroup_go_up(struct cgroup_place *place);
