/* What the files of this folder share. */
#pragma once

#include "sampler/stacks/shots.h"
#include "sampler/stacks/stacks.h"

struct stacks {
    struct tree *tree;
    double hz;
    const struct unwinder_interface *interface;
    struct unwinder *unwinder;
    struct shots shots;
};

/* One program's account of what its stacks cover. */
struct observed {
    bool has_agent;
    const char *reason; /* why it has no running stacks, if that is known */
    double covered_s, covered_until_s;
};

/* coverage.c */
struct observed *coverage_of(struct process *process);
/* Writes the CPU time that no sample stands for, once there is enough or the program has `ended`.
 */
void coverage_settle(struct stacks *stacks, struct process *process, bool ended);
