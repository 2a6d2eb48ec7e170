#include "sampler/processes/new_pids.h"

enum { MOST_TO_TRY = 4096 };

bool new_pids_take(struct new_pids *pids, struct procfs *fs, pid_t *first, pid_t *last)
{
    pid_t before = pids->last;
    /* Not the last field of loadavg, which some containers make up. */
    int code = procfs_read(fs, whole_process(0), "sys/kernel/ns_last_pid", &pids->file);
    pids->last = code ? 0 : (pid_t)strtol(fs->text.data, NULL, 10);
    if (before <= 0 || pids->last < before || pids->last - before > MOST_TO_TRY)
        return false;
    *first = before + 1;
    *last = pids->last;
    return true;
}

void new_pids_reset(struct new_pids *pids, struct procfs *fs)
{
    procfs_release(fs, &pids->file);
    pids->last = 0;
}
