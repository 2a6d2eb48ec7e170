/* Which pids the kernel has handed out lately. Trying those is far cheaper than asking each of a
 * thousand threads for its children. */
#pragma once

#include "proc/procfs.h"

struct new_pids {
    struct kept_file file;
    pid_t last; /* 0 if unknown */
};

/* The pids since the last call are `first` to `last`, which may be none. False if that cannot be
 * told, or they are too many to try. */
bool new_pids_take(struct new_pids *pids, struct procfs *fs, pid_t *first, pid_t *last);
/* Closes the file, and forgets the last pid. */
void new_pids_reset(struct new_pids *pids, struct procfs *fs);
