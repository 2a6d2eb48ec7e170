/* Reaping our own children: the command, and the orphans that come to us as their subreaper. */
#pragma once

#include <sys/resource.h>

#include "sampler/processes/tree.h"

/* A child that has ended and is not reaped yet, or 0. */
pid_t reap_next_zombie(void);
/* Whether any child is left, ended or not. runprof's helpers do not count. */
bool reap_has_children(void);
/* Reads the zombie one last time, reaps it and takes the kernel's totals for it. */
void reap_child(struct tree *tree, pid_t pid);
/* Sets the counters that a `struct rusage` gives, and leaves the others unknown. */
void rusage_counters(const struct rusage *usage, double counters[COUNTER_COUNT]);
