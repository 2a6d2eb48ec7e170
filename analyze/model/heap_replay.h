/* The one reader of a run's heap samples. It turns their levels into changes in order of time, and
 * keeps only the levels of the processes that are alive. */
#pragma once

#include "analyze/model/run.h"
#include "writer/heap_sample.h"

/* Memory that is held, or a change in it. Every member adds up. */
struct held {
    double resident_bytes, allocated_bytes;
    double unknown_allocations; /* how many of the levels had no allocated bytes */
    double sampled_blocks;
    double variance; /* of the resident bytes, from sampling */
};

void held_add(struct held *to, const struct held *more);
/* Half the width of a 95% interval for the resident bytes. */
double held_error_bytes(const struct held *held);

struct heap_change {
    double time_s;
    long stack;
    enum heap_kind kind;
    struct held by;
};

/* Either function may be NULL. */
struct heap_watcher {
    void (*change)(void *context, const struct heap_change *change);
    /* Every change up to the stretch's start has been given, and the next comes at its end. */
    void (*hold)(void *context, struct stretch stretch, double total_bytes);
    void *context;
};

MUST_CHECK struct error *heap_is_recorded(const struct run *run, bool *out);
/* For the chosen roles, in or out of the window. The run's processes must be loaded. */
MUST_CHECK struct error *heap_replay(const struct run *run, size_t stack_count,
                                     struct heap_watcher watcher);
