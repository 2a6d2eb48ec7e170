/* A stretch of one thread's time in one stack: a row of stack samples, for those who write it and
 * those who read it. */
#pragma once

#include <math.h>
#include <sys/types.h>

#include "proc/activity.h"
#include "writer/schema.h"

struct stack_sample {
    double start_s, end_s; /* equal, for a sample of one moment */
    double seconds;
    double wakeups;            /* unknown in recordings from before they were counted */
    long process, stack, file; /* rows of those tables, or NO_ROW */
    long peer;                 /* the same; it counts only in a wait for a pipe or the network */
    pid_t tid;
    enum activity activity;
    unsigned flags;
    /* A wait that goes on at this pace until the thread's next ordinary wait, which replaces it. It
     * is what a kill leaves of a long wait. Readers are given it as an ordinary one. */
    bool is_open;
    /* Not the thread's time, but the sum of that for which its tasks were suspended there. */
    bool is_of_tasks;
};

static inline enum table_id stack_sample_table(const struct stack_sample *sample)
{
    if (sample->is_of_tasks)
        return TABLE_TASK_WAITS;
    return sample->is_open ? TABLE_OPEN_WAITS : TABLE_STACK_SAMPLES;
}

void stack_sample_to_row(const struct stack_sample *sample, union cell row[STACK_SAMPLE_COLUMNS]);

/* False for a row that only a damaged file can hold, such as one whose stack is not among the
 * `stack_count` known. The caller must check `process` and `file` against their tables. */
static inline bool stack_sample_from_row(const union cell *row, size_t stack_count,
                                         struct stack_sample *out)
{
    long activity = row_number(row[STACK_SAMPLE_ACTIVITY], ACTIVITY_COUNT);
    int flags = cell_integer(row[STACK_SAMPLE_FLAGS]);
    *out = (struct stack_sample){
        .start_s = row[STACK_SAMPLE_START].number,
        .end_s = row[STACK_SAMPLE_TIME].number,
        .seconds = row[STACK_SAMPLE_SECONDS].number,
        .wakeups = row[STACK_SAMPLE_WAKEUPS].number,
        .process = cell_integer(row[STACK_SAMPLE_PROCESS]),
        .stack = row_number(row[STACK_SAMPLE_STACK], stack_count),
        .file = cell_integer(row[STACK_SAMPLE_FILE]),
        .peer = activity == ACTIVITY_PIPE ? cell_integer(row[STACK_SAMPLE_PEER]) : NO_ROW,
        .tid = cell_integer(row[STACK_SAMPLE_TID]),
        .activity = activity == NO_ROW ? ACTIVITY_OTHER : (enum activity)activity,
        .flags = flags == NO_ROW ? 0 : (unsigned)flags,
    };
    return out->stack != NO_ROW && activity != NO_ROW && out->seconds > 0 && isfinite(out->seconds);
}
