/* Samples what threads wait for, by looking at them from outside. A thread that has not run keeps
 * its stack, which costs no read. */
#pragma once

#include "sampler/processes/tree.h"

struct stacks;

void waits_step(struct stacks *stacks, double now_s);
void waits_end_thread(struct stacks *stacks, struct thread *thread);
