/* A folder of the kernel's, such as one under /sys, whose files are then read as those of /proc
 * are: with `procfs_read` and MACHINE_FILES. */
#pragma once

#include "proc/procfs.h"

#define MACHINE_FILES ((struct task_id){0})

/* Returns 0 or an errno value. After a failure every read fails. `procfs_deinit` closes it. */
int folder_open(struct procfs *folder, const char *path);
#define AUTO_FOLDER __attribute__((cleanup(procfs_deinit)))
bool folder_exists(const char *path);
/* Whether it has an entry of that name, which may be a link that leads nowhere. */
bool folder_has(const struct procfs *folder, const char *name);
/* Appends the names in one of its folders, in order. Returns 0 or an errno value. */
int folder_list(const struct procfs *folder, const char *name, text_array *out);
