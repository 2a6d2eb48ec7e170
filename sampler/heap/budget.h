/* What snapshots may cost, in CPU time and in rows. Each is earned as the run goes on, with an
 * allowance to begin with and a limit on savings. */
#pragma once

#include <stdbool.h>

/* Zeroed at launch. The caller adds to the first two. */
struct heap_budget {
    double spent_s, rows;
    double lapsed_s, lapsed_rows;
};

struct heap_credit {
    bool has_time;   /* for a new peak */
    bool has_plenty; /* of time and of rows, for any other snapshot */
};

struct heap_credit heap_budget_credit(struct heap_budget *budget, double now_s, double job_cpu_s);
