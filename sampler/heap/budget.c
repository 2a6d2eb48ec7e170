#include "sampler/heap/budget.h"

#include <math.h>

/* Of the job's CPU time or of the wall time, whichever is more. Half of the allowance, and all
 * that comes with each process, is kept for new peaks. */
#define CPU_SHARE 0.004
#define CPU_ALLOWANCE_S 0.1
#define PROCESS_ALLOWANCE_S 0.005
#define LARGEST_SAVING_S 1.0
#define ROWS_PER_S 2.0
#define ROW_ALLOWANCE 50000.0
#define TICK_LIMIT_S 0.03
#define OVERDRAWN_TICK_LIMIT_S 0.003

static double credit_s(struct heap_budget *budget, double basis_s)
{
    double saved_s = CPU_SHARE * basis_s - budget->spent_s;
    budget->lapsed_s = fmax(budget->lapsed_s, saved_s - LARGEST_SAVING_S);
    return saved_s - budget->lapsed_s + CPU_ALLOWANCE_S;
}

static bool has_rows(struct heap_budget *budget, double now_s)
{
    double saved = ROWS_PER_S * now_s - budget->rows;
    budget->lapsed_rows = fmax(budget->lapsed_rows, saved);
    return saved - budget->lapsed_rows + ROW_ALLOWANCE > 0;
}

/* In debt, a peak must have risen by some share, which it can do only so often. */
struct heap_grant heap_budget_grant(struct heap_budget *budget, double now_s, double job_cpu_s,
                                    double memory_bytes)
{
    double time_s = credit_s(budget, fmax(now_s, job_cpu_s));
    bool has_time = time_s + PROCESS_ALLOWANCE_S * budget->most_processes > 0;
    bool may_write = has_rows(budget, now_s);
    budget->owes_peak |= memory_bytes > budget->peak_bytes;
    budget->peak_bytes = fmax(budget->peak_bytes, memory_bytes);
    budget->owes_peak &= memory_bytes > (1 - HEAP_LARGE_CHANGE) * budget->peak_bytes;
    bool has_leapt = budget->peak_bytes > (1 + HEAP_LARGE_CHANGE) * budget->served_bytes;
    bool has_risen = budget->peak_bytes > (1 + HEAP_SMALL_CHANGE) * budget->served_bytes;
    bool is_affordable = has_time || now_s - budget->served_s >= HEAP_SECOND_S;
    struct heap_grant grant = {
        .for_peak = budget->owes_peak && (has_leapt || (is_affordable && (may_write || has_risen))),
        .for_growth = may_write && now_s - budget->grown_s >= HEAP_SECOND_S,
        .for_any = may_write && time_s > CPU_ALLOWANCE_S / 2,
        .limit_s = has_time || has_leapt ? TICK_LIMIT_S : OVERDRAWN_TICK_LIMIT_S};
    if (grant.for_peak) {
        budget->served_s = now_s;
        budget->served_bytes = budget->peak_bytes;
    }
    budget->grown_s = grant.for_growth ? now_s : budget->grown_s;
    return grant;
}
