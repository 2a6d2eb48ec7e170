/* Spreads one kind of read over time when too many threads want it at every tick. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct read_turns {
    double period_s; /* the mean time between one thread's turns; 0 while all are read at once */
    size_t wanted;   /* by how many threads in this scan, whether or not they had their turn */
    unsigned short seed[3];
};

/* Call it before each scan. Sets the period from what the last one wanted. */
void read_turns_plan(struct read_turns *turns, double reads_per_s);
/* Whether a thread that wants a read may have it now. If so, `turn_s` moves to its next turn. */
bool read_turns_take(struct read_turns *turns, double *turn_s, double now_s);
