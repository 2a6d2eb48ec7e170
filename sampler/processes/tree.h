/* The job's processes: finding them, reading them and turning each tick into rows.
 *
 * A tick is `tree_scan` (read what moved), `pss_scan_if_due` and `tick_rows_write`.
 * Parents always come before their children in `processes`, and their totals rely on it. */
#pragma once

#include <math.h>

#include "sampler/info/redact.h"
#include "sampler/memory/memory_estimate.h"
#include "sampler/processes/process_totals.h"
#include "writer/recorder.h"

struct thread {
    pid_t tid;
    char name[TASK_NAME_BYTES], state;
    struct schedstat schedstat;
    double ran_s; /* when it was last seen to have run */
    double counters[COUNTER_COUNT];
    double written[COUNTER_COUNT], written_at_s, first_seen_s;
    struct kept_file schedstat_file, status_file, children_file, io_file;
    struct thread_waits *waits; /* belongs to the observer */
};

struct process {
    pid_t pid;
    struct process *parent; /* NULL for the root and for orphans */
    struct process_stat stat;
    double clock_s, read_at_s;
    bool stale;   /* read it in full even if its clock has not moved */
    bool changed; /* its row may differ from the last one written */
    bool hidden;  /* /proc shows nothing of it */
    bool borrows_memory, gone;
    pid_t memory_tid; /* a live thread, once the first has ended; otherwise 0 */
    struct kept_file stat_file, status_file, io_file;
    ARRAY(struct thread) threads;
    double thread_totals[COUNTER_COUNT];
    double unexplained_s; /* its clock, less its threads' clocks as last read */
    struct process_totals totals;
    struct memory_estimate memory;
    /* The program that it runs now; exec starts another. */
    struct program {
        long row; /* in the table of processes */
        char *role, name[TASK_NAME_BYTES];
        bool forked;
        uint64_t layout, command_hash;
        double base[COUNTER_COUNT], unseen_base_s; /* used before it began */
    } program;
    double values[SERIES_COUNT], unseen_cpu_s; /* as last written */
    /* From wait4, when we were the one to reap it. */
    bool reaped;
    double reaped_counters[COUNTER_COUNT];
    struct stack_coverage *coverage; /* belongs to the observer */
};

/* Lets the stack sampler close its books on a thread or a program before they are forgotten. */
struct tree_observer {
    void *context;
    void (*thread_ended)(void *context, struct process *process, struct thread *thread);
    void (*program_ended)(void *context, struct process *process);
};

struct tree {
    struct procfs *fs;
    struct recorder *recorder;
    const struct secrets *secrets;
    struct tree_observer observer;
    pid_t root;
    /* The command line of one process, for when it has ended before it is read. */
    struct hint {
        pid_t pid;
        const text_array *words;
    } hint;
    pid_t adopter;       /* our pid if orphans come to us, otherwise 0 */
    pid_array strangers; /* children of ours that are not the job's */
    double launch_s;     /* on clock_now */
    double now_s;        /* of this tick, from launch */

    ARRAY(struct process *) processes;
    struct map by_pid;
    pid_array found; /* scratch */
    struct kept_file children_file;
    bool lacks_children_files, changed;
    double next_census_s;

    struct process_totals ended;    /* its total is that of the processes that have left */
    double baseline[COUNTER_COUNT]; /* used before we attached */
    double churned_s;               /* when a process last came and went too fast to be seen well */
    double root_cpu_s;              /* what the command and those it waited for used */
    double unsampled[COUNTER_COUNT]; /* known only from wait4, and so kept out of the series */
    double released_bytes;           /* shared memory whose other holders have gained by it */
    double largest_seen_bytes,
        largest_shared_bytes; /* the highest mark, and what that process shared */
    double largest_reaped_bytes;
};

void tree_init(struct tree *tree, struct procfs *fs, struct recorder *recorder,
               const struct secrets *secrets);
void tree_deinit(struct tree *tree);
/* Reads every process that has run since the last scan, finds new ones and settles their totals.
 * Those that ended stay, marked `gone`, until `tree_prune`. */
void tree_scan(struct tree *tree, double now_s);
void tree_prune(struct tree *tree);
/* The live process with that pid, or NULL. */
struct process *tree_find(const struct tree *tree, pid_t pid);
/* Adds a process, which is not read until the next scan. */
struct process *tree_adopt(struct tree *tree, pid_t pid, struct process *parent);
/* Reads, between ticks, a process that is known to have just started the program in `words`.
 * NULL if it is gone, or its parent is not in the tree. */
struct process *tree_notice(struct tree *tree, pid_t pid, pid_t parent_pid,
                            const text_array *words);
/* Takes a process out of `by_pid` and closes its files. */
void tree_mark_gone(struct tree *tree, struct process *process);
/* How many are neither gone nor zombies. */
size_t tree_living(const struct tree *tree);

/* The margin is above the rounding in a sum of clocks, and below the cost of one wakeup. */
static inline bool same_cpu_time(double a_s, double b_s)
{
    return fabs(a_s - b_s) < 1e-7;
}

static inline bool process_is_zombie(const struct process *process)
{
    return process->stat.state == 'Z' && process->stat.threads <= 1;
}
