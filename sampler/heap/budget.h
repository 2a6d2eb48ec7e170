/* Which snapshots a tick can afford, in CPU time and in rows. Each is earned as the run goes on,
 * with an allowance to begin with. Growth is followed even in debt, since a kill may be near. */
#pragma once

#include <stdbool.h>

/* Zeroed at launch. The caller keeps the first three. */
struct heap_budget {
    double spent_s, rows, most_processes;
    double lapsed_s, lapsed_rows; /* savings beyond the limit */
    double peak_bytes;
    bool owes_peak; /* the caller clears it once the levels add up to the tree's memory */
    double served_s, served_bytes; /* when a peak last had its turn, and what it was */
    double grown_s;                /* when other growth last did */
};

struct heap_grant {
    bool for_peak;   /* whatever it takes to explain the tree's memory now */
    bool for_growth; /* processes that have grown */
    bool for_any;
    double limit_s;
};

/* Ticks may be a second apart, and a little early. */
#define HEAP_SECOND_S 0.9
/* Shares of memory. */
#define HEAP_SMALL_CHANGE 0.003
#define HEAP_LARGE_CHANGE 0.02

/* Call it at every tick. */
struct heap_grant heap_budget_grant(struct heap_budget *budget, double now_s, double job_cpu_s,
                                    double memory_bytes);
