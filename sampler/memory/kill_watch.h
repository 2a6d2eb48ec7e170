/* Tells which of the kernel's kills for memory hit the job, and has the journal written early when
 * runprof may be killed too.
 *
 * A cgroup counts kills but names no victim, and it may hold strangers. So a kill is the job's only
 * if one of its processes ended at that moment: by SIGKILL where that can be seen, and otherwise
 * being so large that the kernel, which picks the largest, had no other to pick. */
#pragma once

#include "proc/allocation.h"
#include "sampler/processes/tree.h"

/* A process that ended while a kill was unexplained. */
struct suspect {
    pid_t pid; /* 0 for one that no sample saw */
    char *role;
    double held_bytes;
    bool got_sigkill;
};

struct kill_watch {
    const struct allocation *allocation;
    struct kept_file file;
    double first_count, count;
    /* The job at the last tick. */
    struct job_level {
        double time_s, held_bytes, shmem_bytes, rise_bytes, faults;
    } level;
    double flushed_bytes; /* what it held when the journal was last written early */

    /* Of the latest kills. */
    double unexplained, killed_at_s;
    int ticks_since;
    struct job_level before;
    double others_bytes; /* the most that strangers and the job's growth can have added to that */
    ARRAY(struct suspect) suspects;
    bool shell_saw_sigkill, is_one_dying;
    double unclaimed_at_s; /* of a kill that only wait4 can still show to be the job's, or NAN */
};

/* Call it before the launch. */
void kill_watch_init(struct kill_watch *watch, struct procfs *fs,
                     const struct allocation *allocation);
/* Call it after each `tree_scan`, while the processes that ended are still in the tree. */
void kill_watch_look(struct kill_watch *watch, struct tree *tree);
/* Call it once the tick's row is recorded. */
void kill_watch_judge(struct kill_watch *watch, const struct tree *tree,
                      const union cell row[TREE_COLUMNS]);
void kill_watch_finish(struct kill_watch *watch, const struct tree *tree);
