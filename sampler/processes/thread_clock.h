/* Tracks which threads have run, for the tick and for the sampler of waits alike. Each calls it at
 * its own rate, and compares `thread->clock.schedstat` with what it saw last.
 *
 * A process's *remainder* is its CPU clock less its threads' clocks as last read. While that stays
 * the same, no thread has run unread. So a caller reads the threads that it expects to have run,
 * takes the remainder, and hands it in for the others, which then mostly cost no read. */
#pragma once

#include "sampler/processes/tree_state.h"

void thread_clock_init(struct thread_clock *clock);
void thread_clock_deinit(struct tree *tree, struct thread_clock *clock);

double thread_clock_remainder(const struct process *process, double process_clock_s);
/* Whether the remainder shows that the thread has not run since its clock was last read. */
bool thread_clock_is_current(const struct thread *thread, double remainder_s);
/* Reads the clock unless it is current; a remainder of NAN always reads it. Returns 0 or an errno
 * value, after which the last reading stands. */
int thread_clock_update(struct tree *tree, const struct process *process, struct thread *thread,
                        double remainder_s);
/* For whoever else reads the thread's schedstat. NULL if its descriptor is not kept. */
struct kept_file *thread_clock_file(struct thread *thread);
