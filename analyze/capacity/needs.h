/* What a run, a job or several runs were seen to need of a scheduler, before any margin. */
#pragma once

#include "analyze/capacity/core_need.h"
#include "analyze/capacity/gpu_need.h"
#include "analyze/capacity/memory_need.h"
#include "analyze/capacity/partial.h"

struct needs {
    /* If there is one, its words are a sentence and no figure below counts. */
    struct gap gap;
    const struct entry *largest; /* the run or rank that needed the most memory */
    size_t runs, steps;          /* that these cover */
    size_t left_out;             /* runs with a gap */
    double nodes, tasks, tasks_per_node;
    struct memory_need memory; /* of the fullest node */
    struct core_need cores;    /* of the busiest task */
    double cores_per_task;     /* only for steps, whose tasks may differ in number */
    struct gpu_need gpus;      /* on any one node */
    double wall_s, shortest_s;
    const char *wider_job; /* the id of a job that has other steps too, or NULL */
    bool starts_own_ranks; /* one recording holds mpirun and its ranks */
};

void needs_deinit(struct needs *needs);
#define AUTO_NEEDS __attribute__((cleanup(needs_deinit)))

/* Enough for any one of the runs, each of which may be a launch of many ranks. Those with a gap are
 * left out, unless all have one or one of them shows that the others understate it. */
MUST_CHECK struct error *needs_of_runs(const entry_list *runs, struct needs *out);
/* Enough for all of them in turn, as the steps of one job. */
MUST_CHECK struct error *needs_of_steps(const entry_list *steps, struct needs *out);
