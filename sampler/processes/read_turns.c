#include "sampler/processes/read_turns.h"

#include <stdlib.h>

/* So few threads are all read at every tick, however short the interval. */
enum { FEW_THREADS = 64 };

void read_turns_plan(struct read_turns *turns, double reads_per_s)
{
    turns->period_s = turns->wanted > FEW_THREADS ? (double)turns->wanted / reads_per_s : 0;
    turns->wanted = 0;
}

bool read_turns_take(struct read_turns *turns, double *turn_s, double now_s)
{
    turns->wanted++;
    if (turns->period_s == 0)
        return true;
    if (now_s < *turn_s)
        return false;
    /* Uneven, so that threads that began together do not come due together. */
    *turn_s = now_s + (0.5 + erand48(turns->seed)) * turns->period_s;
    return true;
}
