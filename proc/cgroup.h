/* Where a process's cgroups lie in the file system, in version 1 or 2, and how their files are
 * read. */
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

/* The text of one of its files; empty if that cannot be read. */
const char *cgroup_read(const char *directory, const char *name, struct buffer *text);
/* The count that the text starts with, or NAN. */
double cgroup_number(const char *text);
/* The same for the key, in lines of "key count". */
double cgroup_value(const char *text, const char *key);
