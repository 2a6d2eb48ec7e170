/* Keeps each thread's Python name up to date, at a pace that slows as the thread ages. */
#pragma once

#include "sampler/stacks/context.h"

/* Call it at each look at a thread, after any snapshot. */
void thread_names_refresh(struct stacks *stacks, struct process *process, struct thread *thread,
                          double now_s);
