/* One run's stack sampling: what its parts, for running and for waiting threads, both work with. */
#pragma once

#include "sampler/events/lives.h"
#include "sampler/processes/tree.h"
#include "sampler/stacks/file_counts.h"
#include "sampler/stacks/naming_queue.h"
#include "sampler/stacks/notices.h"
#include "sampler/stacks/peers.h"
#include "sampler/stacks/recent_load.h"
#include "sampler/stacks/running.h"
#include "sampler/stacks/wait_budget.h"

struct stacks {
    struct tree *tree;
    double hz; /* as asked for */
    const struct unwinder_interface *interface;
    struct unwinder *unwinder;
    struct stack_rows rows;
    struct naming_queue naming_queue;
    struct notices notices;

    struct router router;
    struct lives lives;
    struct running running;
    struct heap *heap; /* NULL without --heap */
    struct file_counts file_counts;
    struct recent_load load;
    double running_hz, lowest_hz; /* what the agents are asked for now, and the least so far */
    double counted_s;             /* when the counts were last recorded */
    enum stack_gap agentless_gap; /* why a program that could load the agent has none */

    struct wait_budget wait_budget;
    struct peers peers;
    double task_reading_s; /* CPU time spent on reading suspended tasks */
    double stepped_s, io_wait_s;
    double period_s;  /* the mean time between steps, at present */
    double stirred_s; /* when a thread last began or ended a wait, or was sampled by a snapshot */
    double unreadable_s; /* in which the job may have waited for files, unseen */
    unsigned short random_state[3];
};

/* The row of a stack that is only a remark about a wait. */
static inline long stacks_marker(struct stacks *stacks, const char *remark)
{
    return stack_rows_marker(&stacks->rows, remark);
}
