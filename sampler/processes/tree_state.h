/* The list of the job's processes, and what is known of them together.
 *
 * Parents always come before their children in `processes`, and their totals rely on it. */
#pragma once

#include "sampler/info/redact.h"
#include "sampler/memory/shared_list.h"
#include "sampler/processes/idle_watch.h"
#include "sampler/processes/new_pids.h"
#include "sampler/processes/process.h"
#include "sampler/processes/read_turns.h"
#include "writer/recorder.h"

/* Lets the stack sampler close its books on a thread or a program before they are forgotten. */
struct tree_observer {
    void *context;
    void (*thread_ended)(void *context, struct process *process, struct thread *thread);
    void (*program_ended)(void *context, struct process *process);
};

struct identity;

/* Someone who knows of programs that the tree has not read: the agents, with --stacks. */
struct tree_witness {
    void *context;
    /* Before a program's row is written. May amend `identity` and the program's base. Returns the
     * row that the program has already, or NO_ROW. */
    long (*program_begins)(void *context, struct process *process, struct identity *identity);
    /* Before its last sample is written. */
    void (*program_ends)(void *context, struct process *process, enum fate fate);
};

/* Bounds on how busy the job keeps its busiest GPU. */
struct gpu_bounds {
    bool are_set;
    double least, most;
};

struct tree {
    struct procfs *fs;
    struct recorder *recorder;
    const struct secrets *secrets;
    struct tree_observer observer;
    struct tree_witness witness;
    pid_t root;
    /* The command line of one process, for when it has ended before it is read. */
    struct hint {
        pid_t pid;
        const text_array *words;
    } hint;
    pid_t adopter;                       /* our pid if orphans come to us, otherwise 0 */
    pid_array strangers;                 /* children of ours that are not the job's */
    double helpers_cpu_s, helpers_bytes; /* what those of them that measure have used */
    struct gpu_bounds gpu_use;           /* as its source last saw it */
    double launch_s;                     /* on clock_now */
    double now_s;                        /* of this tick, from launch */
    double scanned_s;                    /* of the last scan that was completed */

    ARRAY(struct process *) processes;
    struct map by_pid;
    pid_array found; /* scratch */
    struct kept_file children_file;
    bool lacks_children_files, changed;
    double next_census_s;

    bool takes_turns;
    struct read_turns clock_turns, detail_turns; /* of threads */
    struct idle_watch idle_watch;
    struct new_pids new_pids;
    size_t kept_clocks, threads_keeping_files;

    struct process_totals ended;    /* its total is that of the processes that have left */
    double baseline[COUNTER_COUNT]; /* used before we attached */
    double churned_s;               /* when a process last came and went too fast to be seen well */
    double root_cpu_s;              /* what the command and those it waited for used */
    double unfollowed_cpu_s;        /* of threads that ended before they could be read */
    struct names titles;            /* the roles that processes have given themselves */
    double unsampled[COUNTER_COUNT]; /* known only from wait4, and so kept out of the series */
    double released_bytes;           /* shared memory whose other holders have gained by it */
    double largest_seen_bytes;       /* the highest mark of any process */
    double largest_shared_bytes;     /* what that process shared */
    double largest_repeated_bytes;   /* what it mapped a second time, touched or not */
    double largest_reaped_bytes;
    double rss_drift_bytes; /* see rss_drift.h; 0 where it is too little to matter */
    struct shared_objects shared;
};

/* The live process with that pid, or NULL. */
struct process *tree_find(const struct tree *tree, pid_t pid);
/* Adds a process, which is not read until the next scan. */
struct process *tree_adopt(struct tree *tree, pid_t pid, struct process *parent);
/* How many are neither gone nor zombies. */
size_t tree_living(const struct tree *tree);
