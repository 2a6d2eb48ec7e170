#include "sampler/stacks/wait_budget.h"

#include <math.h>
#include <stdlib.h>

/* The limits below are for this rate. Whoever asks for a higher one gets more in proportion. */
#define USUAL_HZ 100.0
#define CPU_SHARE 0.025
/* Looks are never cut below this for their cost, which may be that of opening a library once. */
#define FEWEST_LOOKS_PER_S 200.0
enum { FEW_THREADS = 8 };
/* The rate of rows starts high, and falls with age to the lowest: 16 million in the first day. */
#define HIGHEST_ROWS_PER_S 2000.0
#define LOWEST_ROWS_PER_S 150.0
#define ROWS_FALL_AFTER_S 600.0
/* Rows come in bursts, so the rate holds only over about this long. */
#define ROW_BURST_S 10.0

#define REVIEW_PERIOD_S 0.25
#define LONGEST_ROUND_S 60.0
#define FAVOURED_TURNS_PER_ROUND 16.0
#define STEPS_PER_ROUND 32.0
#define LONGEST_STEP_S 0.1
#define STARVED_STEP_S 0.05
#define STARVED_STEPS_PER_ROUND 8.0
/* How much of its length a round keeps at a review, at the least. */
#define LEAST_KEPT 0.75
#define COARSE_ROUND_PERIODS 4.0
#define WARN_AFTER_S 0.5

bool wait_budget_wants_step(const struct wait_budget *budget, double since_s)
{
    return since_s >= fmin(budget->round_s / STEPS_PER_ROUND, LONGEST_STEP_S);
}

bool wait_budget_limits_cpu(size_t threads)
{
    return threads > FEW_THREADS;
}

void wait_budget_begin_step(struct wait_budget *budget, double now_s, double since_s,
                            double period_s)
{
    if (since_s > 2 * budget->round_s + 3 * period_s)
        budget->held_up_at_s = now_s;
    if (budget->round_s > 0)
        budget->rounds += since_s / budget->round_s;
}

/* The rate of rows since the last review over the rate allowed, weighed by how long it has been
 * too high. */
static double row_load(struct wait_budget *budget, double now_s, double scale)
{
    double falling_per_s = HIGHEST_ROWS_PER_S * fmin(1, ROWS_FALL_AFTER_S / now_s);
    double allowed_per_s = scale * fmax(falling_per_s, LOWEST_ROWS_PER_S);
    double allowed = allowed_per_s * (now_s - budget->reviewed_s);
    budget->row_debt = fmax(0, budget->row_debt + budget->rows - allowed);
    double urgency = fmin(2, budget->row_debt / (ROW_BURST_S * allowed_per_s));
    return urgency * budget->rows / allowed;
}

static void review(struct wait_budget *budget, double now_s, double hz, size_t threads)
{
    double scale = fmax(1, hz / USUAL_HZ), window_s = now_s - budget->reviewed_s;
    double step_s = window_s / budget->steps;
    bool was_sparse = budget->round_s > 0;
    double round_s = was_sparse ? budget->round_s : step_s;
    if (budget->round_s >= COARSE_ROUND_PERIODS / hz)
        budget->coarse_s += window_s;

    double cpu_load = budget->cpu_s / (scale * CPU_SHARE * window_s);
    /* Among more ready threads than cores, we may get less than our share. Steps then drag. */
    bool is_starved = step_s > STARVED_STEP_S + 3 / hz;
    double for_cpu_s = fmax(round_s * cpu_load, is_starved ? STARVED_STEPS_PER_ROUND * step_s : 0);
    for_cpu_s = fmin(for_cpu_s, (double)threads / (scale * FEWEST_LOOKS_PER_S));
    /* Gently, since a quarter of a second's rows are few, and vary much. */
    double for_rows_s = round_s * pow(row_load(budget, now_s, scale), 0.25);
    double wanted_s = fmin(fmax(for_cpu_s, for_rows_s), LONGEST_ROUND_S);
    if (was_sparse)
        wanted_s = fmax(wanted_s, LEAST_KEPT * round_s);
    budget->round_s = wanted_s > fmin(step_s, round_s) ? wanted_s : 0;
    /* The next sparse stretch begins with a whole round. */
    if (budget->round_s == 0)
        budget->rounds = ceil(budget->rounds);
    budget->reviewed_s = now_s;
    budget->cpu_s = budget->rows = budget->steps = 0;
}

void wait_budget_end_step(struct wait_budget *budget, double now_s, double hz,
                          struct wait_step_cost cost)
{
    budget->cpu_s += cost.cpu_s;
    budget->steps++;
    bool overspent = budget->cpu_s > 2 * fmax(1, hz / USUAL_HZ) * CPU_SHARE * REVIEW_PERIOD_S;
    if (overspent || now_s - budget->reviewed_s >= REVIEW_PERIOD_S)
        review(budget, now_s, hz, cost.threads);
    if (budget->round_s > 0)
        budget->sparse_at_s = now_s;
}

static double turns_passed(const struct wait_budget *budget, bool favoured)
{
    return favoured ? FAVOURED_TURNS_PER_ROUND * budget->rounds : budget->rounds;
}

bool wait_budget_has_turn(const struct wait_budget *budget, double turn, bool favoured)
{
    return budget->round_s == 0 || turns_passed(budget, favoured) >= turn;
}

double wait_budget_next_turn(struct wait_budget *budget, double turn, bool favoured)
{
    double passed = turns_passed(budget, favoured), chance = erand48(budget->seed);
    bool is_keeping_up = budget->round_s > 0 && turn > 0 && passed < turn + 1;
    return (is_keeping_up ? floor(turn) + 1 : passed) + chance;
}

bool wait_budget_planned_gap(const struct wait_budget *budget, double looked_s)
{
    return budget->sparse_at_s > 0 && budget->sparse_at_s >= looked_s &&
           budget->held_up_at_s <= looked_s;
}

bool wait_budget_is_worth_warning(const struct wait_budget *budget)
{
    return budget->coarse_s >= WARN_AFTER_S;
}
