#include "sampler/heap/budget.h"

#include <math.h>

/* Of the job's CPU time or of the wall time, whichever is more. Half of the allowance is kept for
 * new peaks. */
#define CPU_SHARE 0.004
#define CPU_ALLOWANCE_S 0.1
#define LARGEST_SAVING_S 1.0
#define ROWS_PER_S 2.0
#define ROW_ALLOWANCE 50000.0

struct heap_credit heap_budget_credit(struct heap_budget *budget, double now_s, double job_cpu_s)
{
    double saved_s = CPU_SHARE * fmax(now_s, job_cpu_s) - budget->spent_s;
    double saved_rows = ROWS_PER_S * now_s - budget->rows;
    budget->lapsed_s = fmax(budget->lapsed_s, saved_s - LARGEST_SAVING_S);
    budget->lapsed_rows = fmax(budget->lapsed_rows, saved_rows);
    double credit_s = saved_s - budget->lapsed_s + CPU_ALLOWANCE_S;
    bool has_rows = saved_rows - budget->lapsed_rows + ROW_ALLOWANCE > 0;
    return (struct heap_credit){credit_s > 0, has_rows && credit_s > CPU_ALLOWANCE_S / 2};
}
