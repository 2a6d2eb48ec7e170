/* What the files of this folder share. */
#pragma once

#include "sampler/stacks/stack_rows.h"
#include "sampler/stacks/stacks.h"

struct unnamed_stack {
    struct named_stack stack; /* its frames are owned, until it has a row */
    long row;
};

struct naming_queue {
    ARRAY(struct unnamed_stack) unnamed;
    struct map by_frames; /* to an index in `unnamed`, plus one */
    ARRAY(struct stack_sample) held;
    size_t named, written; /* how many of those stacks, and of the held samples */
};

struct stacks {
    struct tree *tree;
    double hz;
    const struct unwinder_interface *interface;
    struct unwinder *unwinder;
    struct stack_rows rows;
    struct naming_queue naming_queue;
    double stepped_s, io_wait_s;
    double period_s;  /* the mean time between steps, at present */
    double stirred_s; /* when a thread last began or ended a wait, or needed a look to be sampled */
    double unreadable_s; /* in which the job may have waited for files, unseen */
    uint64_t seed;
};

/* One program's account of what its stacks cover. */
struct stack_coverage {
    bool has_agent;
    const char *reason; /* why it has no running stacks, if that is known */
    double covered_s, covered_until_s;
    struct watched *watched;
    bool read_from_outside, has_children;
};

/* stacks.c: the row of a stack that is only a remark. */
long stacks_marker(struct stacks *stacks, const char *remark);

/* naming_queue.c: as stack_rows_stack and stack_rows_write, for stacks that may be provisional. */
long naming_queue_stack(struct stacks *stacks, struct named_stack stack);
void naming_queue_write(struct stacks *stacks, const struct stack_sample *sample);
/* Writes the samples whose names have come. Returns whether that was all of them. */
bool naming_queue_release(struct stacks *stacks);

/* coverage.c */
struct stack_coverage *coverage_of(struct process *process);
/* Writes the CPU time that no sample stands for, once there is enough or the program has `ended`.
 */
void coverage_settle(struct stacks *stacks, struct process *process, bool ended);
