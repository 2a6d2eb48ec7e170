/* What is known of one process, its program and its threads. */
#pragma once

#include "proc/allocation.h"
#include "sampler/memory/memory_estimate.h"
#include "sampler/processes/process_totals.h"

/* What the kernel's scheduler has counted for a thread. See thread_clock.h. */
struct thread_clock {
    struct schedstat schedstat; /* as last read */
    double ran_s;               /* when it was last seen to have run */
    double remainder_s;         /* the process's, at that reading */
    struct kept_file file;
    bool keeps_file;
};

struct thread {
    pid_t tid;
    char state; /* 0 until it is first read */
    bool ended;
    bool is_stalled;            /* on storage */
    bool keeps_files;           /* its other files may stay open between reads */
    struct thread_waits *waits; /* belongs to the observer */
    struct thread_clock clock;
    double clock_turn_s, details_turn_s; /* when a tick may next read its clock, and the rest */
    double detailed_run_s;               /* what its clock showed when the rest was last read */
    char name[TASK_NAME_BYTES];
    char *python_name; /* takes the place of `name`; NULL if it has none */
    bool is_renamed;   /* since its last row */
    double counters[COUNTER_COUNT];
    double written[COUNTER_COUNT], written_at_s, first_seen_s;
    struct affinity affinity;
    double affinity_queued_s; /* its time in the run queue when that was read */
    struct kept_file status_file, children_file, io_file;
};

/* See title.h. Each new role that a title gives starts a row, though the program goes on. */
struct title {
    uint64_t hash; /* of the command line's first word */
    bool is_own;   /* the process wrote that word, or the parent that it is a fork of did */
    int changes;
    long first_row;
    double began_s, due_s;
    double earlier_cpu_s; /* used in the program's earlier rows */
};

/* The program that a process runs now; exec starts another. */
struct program {
    long row; /* in the table of processes */
    char *role, name[TASK_NAME_BYTES];
    bool forked, awaited_words;
    uint64_t layout, command_hash;
    uint64_t announced_stack_start; /* as its agent told it, or 0 */
    struct title title;
    double software_due_cpu_s;                 /* see software/watch.h */
    double base[COUNTER_COUNT], unseen_base_s; /* used before it began */
};

struct process {
    /* What every tick looks at comes first, to share a cache line. */
    pid_t pid;
    bool stale;   /* read it in full even if its clock has not moved */
    bool behind;  /* some of its threads may have run, and await their turn to be read */
    bool changed; /* its row may differ from the last one written */
    bool gone;
    struct process *parent; /* NULL for the root and for orphans */
    double clock_s, read_at_s;
    struct process_stat stat;

    bool hidden; /* /proc shows nothing of it */
    bool borrows_memory;
    pid_t memory_tid; /* a live thread, once the first has ended; otherwise 0 */
    struct kept_file stat_file, status_file, io_file;
    ARRAY(struct thread) threads;
    double thread_totals[COUNTER_COUNT];
    double unfollowed_cpu_s; /* of its threads, after each was last read */
    double socket_wakeups;   /* its wakeups when its sockets were last listed */
    bool leaving;            /* it outlived the command, but only by a moment */
    double io[SERIES_COUNT]; /* the metrics of SOURCE_IO, as last read */
    struct process_totals totals;
    struct memory_estimate memory;
    double last_held_bytes; /* RSS and swap, before it began to end; see kill_watch.h */
    bool end_was_noted;
    struct program program;
    double values[SERIES_COUNT], unseen_cpu_s; /* as last written */
    struct library_look {
        double bytes, due_s;
    } library_look; /* see gpu/driver_watch.h */
    /* From wait4, when we were the one to reap it. */
    bool reaped;
    double reaped_counters[COUNTER_COUNT];
    struct stack_coverage *coverage; /* these two belong to the observer */
    struct holdings *holdings;
};

static inline bool process_is_zombie(const struct process *process)
{
    return process->stat.state == 'Z' && process->stat.threads <= 1;
}

/* Neither gone nor a zombie. */
static inline bool process_is_living(const struct process *process)
{
    return !process->gone && !process_is_zombie(process);
}

static inline bool process_has_reaped(const struct process *process)
{
    return process->stat.children_minor_faults > 0;
}

/* The task through which the process's memory can be read. */
static inline struct task_id process_memory_task(const struct process *process)
{
    return (struct task_id){process->pid, process->memory_tid};
}
