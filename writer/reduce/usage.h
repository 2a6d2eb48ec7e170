/* Who used what: totals the rows of processes and their samples into groups, as they arrive. Its
 * memory follows the number of groups and of processes whose last sample is yet to come. */
#pragma once

#include "proc/base/map.h"
#include "writer/schema.h"

enum usage_grouping { USAGE_BY_ROLE, USAGE_BY_PROCESS, USAGE_BY_COMMAND };

struct usage_group {
    const char *role;
    char *command; /* NULL by role */
    int pid;       /* of its first process */
    size_t row;    /* of the same, in the table of processes */
    double count, start_s, end_s;
    double counters[COUNTER_COUNT];
    double unseen_cpu_s; /* of its children that no sample saw */
    double peak_memory_bytes;
    double memory_bytes, spike_bytes; /* at the last moment; the first leaves out the second */
    bool touched;
};

struct usage {
    enum usage_grouping grouping;
    /* Whether a sample at that time counts. NULL: all do. */
    bool (*includes)(const void *context, double time_s);
    const void *context;
    /* If set, it is given each group that a moment's rows touched, and may reset its figures. */
    void (*watch)(void *watcher, struct usage_group *group, double time_s);
    void *watcher;
    ARRAY(struct usage_group) groups;
    size_t processes; /* distinct ones, whatever programs they ran */

    struct names roles, commands;
    struct map members; /* by row in the table of processes */
    size_t rows;
    double time_s;
    ARRAY(size_t) touched;
};

/* A zeroed `usage` groups by role. This is a row_visitor for both tables. */
void usage_add(void *usage, enum table_id table, const union cell *row);
/* The role of a row of processes whose last sample is yet to come; otherwise NULL. */
const char *usage_role(const struct usage *usage, long process);
/* Sorts the groups by CPU time. No rows may follow. */
void usage_finish(struct usage *usage);
/* An allocated copy of the groups so far, sorted by CPU time. */
NEVER_NULL struct usage_group *usage_sorted_groups(const struct usage *usage);
void usage_deinit(struct usage *usage);
