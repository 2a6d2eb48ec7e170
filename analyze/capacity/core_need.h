/* The fewest cores on which a run would take about as long.
 *
 * A mean hides parallel phases, and a peak keeps cores that are nearly always idle. So this finds
 * for how long each number of threads was running, and what queueing those above a number costs. */
#pragma once

#include "analyze/model/run.h"

/* Cores are cut only if they were needed for less of the run than this, and it grows by less. */
#define CORES_TOLERATED_SHARE 0.1

struct core_need {
    double cores;
    double share;    /* of the run in which all of them were in use */
    double most;     /* in use at once */
    double slowdown; /* how much longer it would take on `cores`, as a share */
    double mean;
    double given; /* unknown if nobody asked for any */
    double ready; /* threads, if for long they were more than it had cores for; else unknown */
};

MUST_CHECK struct error *core_need_read(const struct run *run, struct core_need *out);
