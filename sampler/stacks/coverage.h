/* Reconciles samples with the CPU clocks, so that what no stack covers is shown and explained. */
#pragma once

#include "sampler/stacks/context.h"

/* One program's account of what its stacks cover. */
struct stack_coverage {
    bool has_agent;
    bool awaits_agent;     /* its libraries may still be loading */
    enum stack_gap reason; /* why it has no running stacks, if that is known */
    double covered_s, covered_until_s;
    double seen_cpu_s;       /* when it was last settled */
    double longest_period_s; /* at which it has been sampled */
    double explained_s;      /* the part of `covered_s` that has a reason in place of a stack */
    bool is_warned_of;
    struct watched *watched;
    bool read_from_outside, has_children;
};

struct stack_coverage *coverage_of(struct process *process);
void coverage_agent_started(struct stacks *stacks, struct process *process);
/* Notes why the agent in that process takes no more samples. */
void coverage_stand_down(struct stacks *stacks, struct process *process,
                         enum stand_down_reason reason);
/* Writes the CPU time that no sample stands for, once there is enough or the program has `ended`.
 * Adds what it has used since the last call to the load.
 */
void coverage_settle(struct stacks *stacks, struct process *process, bool ended);
