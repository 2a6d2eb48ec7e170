/* Finds the critical path: cuts the run into steps, and shares out each step's wall time among what
 * the threads did in it. Every use of time is first added; after `steps_weigh`, each can be asked
 * how much of the wall time is its own. */
#pragma once

#include "analyze/model/run.h"

enum use_kind {
    USE_WORK,     /* computing */
    USE_QUEUE,    /* ready without a core */
    USE_FILE,     /* waiting for a file, while other threads may work */
    USE_GPU,      /* the same for a GPU */
    USE_GPU_SPIN, /* the same, by spinning */
    USE_HOLD,     /* waiting while nothing else went on */
    USE_SPIN,     /* computing only to wait; it gets what the kinds above leave */
    USE_STANDBY,  /* it gets what is left even then, if that is much */
    USE_GIL,      /* these two are not on the path, but say how many threads could have run */
    USE_MUTEX,
    USE_KINDS,
};

struct use {
    size_t thread; /* numbered from 0, without large gaps */
    enum use_kind kind;
    double start_s, end_s, seconds;
};

struct step_cell {
    float seconds[USE_KINDS];
    float weight; /* the share of its work that is on the path */
};

/* One thread's cells, from the step `first` on. */
struct step_lane {
    size_t first;
    ARRAY(struct step_cell) cells;
};

struct step {
    double wall_s;             /* inside the window */
    double seconds[USE_KINDS]; /* of all threads */
    double ready_s;            /* of all threads: working, or queueing in order to work */
    double most_held_s, most_active_s;
    double active_s; /* of the wall time, for work, queues, files and GPUs */
    double unseen_s; /* of the wall time, that nothing accounts for */
    double hold_weight, spin_weight, standby_weight;
    double scale, scaled_s; /* while the weights are sought */
};

struct steps {
    const struct run *run;
    double start_s, length_s;
    ARRAY(struct step) all;
    ARRAY(struct step_lane) lanes;
    double unseen_s; /* that nothing accounts for */
    /* The wall time to be saved if all who waited for such a lock could run. */
    double gil_stake_s, mutex_stake_s;
};

struct use_share {
    double inside_s; /* of the use's own seconds, in the window */
    double path_s;   /* of the wall time */
    double alone_s;  /* the part of that with no other thread as busy */
};

/* The run's window must not be empty. */
void steps_init(struct steps *steps, const struct run *run);
void steps_add(struct steps *steps, const struct use *use);
/* `sampled`: the seconds are estimates, which may fall a little short of a step by chance. */
void steps_weigh(struct steps *steps, bool sampled, double cores);
struct use_share steps_share(const struct steps *steps, const struct use *use);
/* The same within one step. */
struct use_share steps_share_in(const struct steps *steps, const struct use *use, size_t step);
/* The nearest, for a time outside the steps. */
size_t step_at(const struct steps *steps, double time_s);
void steps_deinit(struct steps *steps);
