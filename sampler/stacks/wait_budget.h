/* Keeps the watching of waits within a share of a core, and its rows within a rate that falls as
 * the run ages.
 *
 * While both hold, every thread may be looked at in every step. Otherwise looks are *sparse*: each
 * thread gets one in each round, at a random point of it, and rounds last as long as they must.
 * When a thread is looked at then depends on nothing that it does, so the sample is still fair. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed at first. */
struct wait_budget {
    double round_s; /* how long a round lasts at present; 0 while looks are not sparse */
    double rounds;  /* how many have passed */
    double sparse_at_s, held_up_at_s; /* the last step that was sparse, or far later than planned */
    double coarse_s;                  /* time spent in rounds that are long enough to matter */
    /* Since the last review. */
    double reviewed_s, cpu_s, rows, steps;
    double row_debt;
    unsigned short seed[3];
};

/* What one step took. */
struct wait_step_cost {
    double cpu_s;
    size_t threads;
};

/* Whether a step is worth its cost, `since_s` after the last. */
bool wait_budget_wants_step(const struct wait_budget *budget, double since_s);
/* `period_s` is the usual time between steps. */
void wait_budget_begin_step(struct wait_budget *budget, double now_s, double since_s,
                            double period_s);
void wait_budget_end_step(struct wait_budget *budget, double now_s, double hz,
                          struct wait_step_cost cost);
/* Whether a step over so many threads must be timed. */
bool wait_budget_limits_cpu(size_t threads);

/* `turn` belongs to one thread, and starts at 0. A `favoured` thread has more turns. */
bool wait_budget_has_turn(const struct wait_budget *budget, double turn, bool favoured);
/* The turn that follows one just taken. */
double wait_budget_next_turn(struct wait_budget *budget, double turn, bool favoured);
/* Whether the time since `looked_s` was left unwatched on purpose. */
bool wait_budget_planned_gap(const struct wait_budget *budget, double looked_s);
/* Whether looks have been sparse enough, for long enough, that the user should know. */
bool wait_budget_is_worth_warning(const struct wait_budget *budget);
