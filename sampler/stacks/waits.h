/* Samples what threads wait for. */
#pragma once

#include "sampler/processes/tree.h"

struct stacks;

void waits_step(struct stacks *stacks, double now_s);
void waits_end_thread(struct stacks *stacks, struct thread *thread);
