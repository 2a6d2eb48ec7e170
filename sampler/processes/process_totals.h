/* One process's account of its counters, and of its ended descendants'.
 *
 * The kernel adds a child's totals to its parent at reaping, so plain sums count some twice and
 * lose others. Here `total` only ever takes lower bounds of the truth: the process's own progress,
 * the last known totals of children that vanished, and the kernel's figure for both together. So
 * the sum over live processes and ended roots neither falls nor overshoots. */
#pragma once

#include "proc/metrics.h"

struct process_totals {
    double own[COUNTER_COUNT];
    double credited[COUNTER_COUNT];  /* the totals of its children, as last seen */
    double inclusive[COUNTER_COUNT]; /* the kernel's own plus reaped, as last read */
    double total[COUNTER_COUNT];
};

/* Everything is unknown at first. */
void process_totals_init(struct process_totals *totals);
/* Takes a new reading; unknown values change nothing. */
void process_totals_read(struct process_totals *totals, const double own[COUNTER_COUNT],
                         const double inclusive[COUNTER_COUNT]);
/* Takes over the totals of a child that vanished. */
void process_totals_credit(struct process_totals *parent, const struct process_totals *child);
/* Raises the totals to the kernel's. Every child that had vanished when those were read must have
 * been credited first. */
void process_totals_settle(struct process_totals *totals);
/* Divides the CPU time that is neither user nor system time yet, since /proc rounds those down. No
 * reading may follow. */
void process_totals_divide_rest(struct process_totals *totals, double user_share);
/* CPU time of its children that no sample saw. */
double process_totals_unseen_cpu(const struct process_totals *totals);
