/* Reads which pages of a process's blocks are resident, where it matters most first. A block that
 * was all there, and the process's own, is seldom read again. */
#pragma once

#include "sampler/heap/extent.h"

struct replaced_reading {
    struct extent *extent;
    struct reading reading;
};

struct reading_round {
    struct pagemap *pagemap;
    enum pagemap_care care;
    unsigned family_size; /* of the ledger */
    double now_s;
    double doubted_s;  /* no reading from before this is relied on */
    double deadline_s; /* on the thread's CPU clock */
    ARRAY(struct replaced_reading) replaced;
};

void reading_take(struct reading_round *round, const extent_list *extents);
/* Puts back the readings from before the round. */
void reading_undo(struct reading_round *round);
void reading_round_deinit(struct reading_round *round);
