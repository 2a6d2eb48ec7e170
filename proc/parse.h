/* The per-process files of /proc. Each `parse_` function takes any text at all, skips what it does
 * not know, and leaves unknown what it does not find. Each `read_` returns 0 or an errno value. */
#pragma once

#include "proc/metrics.h"
#include "proc/procfs.h"

enum { TASK_NAME_BYTES = 64 };

struct process_stat {
    char name[TASK_NAME_BYTES];
    char state;
    pid_t parent;
    bool forked;  /* has not called exec since it was made */
    bool loading; /* in the middle of an exec: none of the new program has run yet */
    bool exiting, ignores_sigchld;
    bool signaled;   /* its first thread is ending by a signal, or by another thread's exit */
    int wait_status; /* once it is exiting; 0 also while the kernel does not yet show it */
    long threads;
    uint64_t start_ticks;
    /* Stands for where the program lies in memory, so it changes at exec. 0 when hidden. */
    uint64_t layout;
    uint64_t stack_start; /* also 0 when hidden, and in the middle of an exec */
    double user_s, system_s, minor_faults, major_faults;
    /* Of the children that it has waited for, and of theirs. */
    double children_user_s, children_system_s, children_minor_faults, children_major_faults;
};

struct process_status {
    char name[TASK_NAME_BYTES];
    char state;
    double values[SERIES_COUNT]; /* those of SOURCE_STATUS */
    double anonymous_rss_bytes, shmem_rss_bytes, virtual_bytes, library_bytes;
    double uid;
};

struct rollup {
    double values[SERIES_COUNT]; /* USS and those of SOURCE_ROLLUP */
    double rss_bytes, anonymous_rss_bytes;
    double swap_bytes, swap_share_bytes; /* in full, with shared memory; and divided as PSS is */
    double shared_hugetlb_bytes;         /* in full: the kernel does not divide them */
};

struct schedstat {
    double run_s, runqueue_wait_s;
    uint64_t times_run;
};

bool parse_stat(const char *text, double ticks_per_s, struct process_stat *out);
void parse_status(const char *text, struct process_status *out);
bool parse_schedstat(const char *text, struct schedstat *out);
/* Sets the metrics of SOURCE_IO. */
void parse_io(const char *text, double values[SERIES_COUNT]);
/* Takes `smaps_rollup`, or all of `smaps`. */
void parse_rollup(const char *text, struct rollup *out);

int read_stat(struct procfs *fs, struct task_id task, struct kept_file *kept,
              struct process_stat *out);
int read_status(struct procfs *fs, struct task_id task, struct kept_file *kept,
                struct process_status *out);
int read_schedstat(struct procfs *fs, struct task_id task, struct kept_file *kept,
                   struct schedstat *out);
int read_io(struct procfs *fs, struct task_id task, struct kept_file *kept,
            double values[SERIES_COUNT]);
/* Reads `file`, which is "smaps_rollup" or "smaps". This stalls the target's mmap calls, so the
 * caller decides when it is affordable. */
int read_rollup(struct procfs *fs, struct task_id task, const char *file, struct rollup *out);
/* The process's CPU clock, or in a stand-in for /proc what its `stat` shows. NAN if it is gone. */
double read_cpu_seconds(struct procfs *fs, pid_t pid);
/* Appends the words of the command line. A zombie has none. */
int read_arguments(struct procfs *fs, struct task_id task, text_array *out);
