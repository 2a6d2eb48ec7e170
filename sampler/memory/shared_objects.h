/* Shared memory that the job filled and still holds, but that is in none of its page tables, as
 * when workers fill a parent's array and end. PSS misses it.
 *
 * An object that has a name, a descriptor or a System V id is *measured*. Any other is *opaque*:
 * only its length is known, which gives a bound. Objects are looked for within a budget, and only
 * when the machine's shared memory has changed. */
#pragma once

#include "sampler/processes/tree_state.h"

/* Call it after each `tree_scan`. */
void shared_objects_follow(struct tree *tree);
/* Measures again, and takes only what has shrunk since. */
void shared_objects_confirm(struct tree *tree);
/* The part of a process's PSS that is in objects which are not measured. It costs a second scan. */
double shared_objects_unmeasured_pss(struct tree *tree, struct task_id task);
/* What the measured objects hold beyond the tree's PSS. `sums` are the tree's counters and gauges.
 * Raises the ceiling, and the peak of files in tmpfs. */
double shared_objects_unmapped_bytes(struct tree *tree, const double *sums);
/* Warns of the job's files that are still in /dev/shm. */
void shared_objects_warn_of_leftovers(struct tree *tree);
