/* What each stack held at the peak of a run's window. Heap samples are taken less often than the
 * tree's, so these are the levels that came closest to the peak, and the difference is a stack of
 * its own. */
#pragma once

#include "analyze/model/heap_replay.h"
#include "writer/reduce/profile.h"

struct holdings {
    bool exist; /* the run has heap samples; otherwise the rest is zeroed */
    double peak_bytes, peak_s;
    double seen_bytes, seen_s; /* the levels' sum, and since when they had held */
    bool is_elsewhere;         /* they are from another moment, with nearly as much memory */
    double rise_s;             /* the last time before that with clearly less */
    struct profile profile;
    ARRAY(struct held) by_stack; /* they add up to the peak */
    ARRAY(enum heap_kind) kinds; /* by stack */
    long difference;             /* the stack that has it, which may be negative */
    long python_startup;         /* a marker, which holds nothing itself */
};

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *holdings_read(struct run *run, struct holdings *out);
void holdings_deinit(struct holdings *holdings);
#define AUTO_HOLDINGS __attribute__((cleanup(holdings_deinit)))
