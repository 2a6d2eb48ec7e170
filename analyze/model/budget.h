/* A run's wall time, in parts that add up to it, along the critical path through its threads and
 * processes. docs/why.md gives the method. */
#pragma once

#include "analyze/model/budget_cells.h"
#include "analyze/model/budget_stacks.h"
#include "analyze/model/budget_teams.h"
#include "analyze/model/run.h"

enum cause {
    CAUSE_COMPUTING,
    CAUSE_POLLING,
    CAUSE_MPI,
    CAUSE_GPU,
    CAUSE_NO_CORE,
    CAUSE_PROCESSES,
    CAUSE_FILE,
    CAUSE_NETWORK,
    CAUSE_PIPE,
    CAUSE_LOCK,
    CAUSE_SLEEP,
    CAUSE_WAITING, /* for something else, or for what is not known */
    CAUSE_UNSEEN,
    CAUSE_COUNT,
};

struct budget_peer {
    enum peer_kind kind;
    const char *name; /* an address, a program or empty */
};

struct budget_part {
    enum cause cause;
    long stack, file;               /* in the profile, or NO_ROW */
    const struct budget_peer *peer; /* or NULL */
    const struct stack_nature *nature;
    const char *role;   /* may be empty */
    const char *runner; /* the parent's role, if the program is `sleep`; otherwise NULL */
    bool awaits_event;  /* in poll or the like, with no peer that is known */
    double seconds;     /* of the wall time */
    double alone_s;     /* the part of that with no other thread as busy */
    double sampled_s;   /* of the threads' own time that this rests on */
};

struct budget {
    const struct run *run;
    const struct profile *profile; /* NULL without stacks */
    double wall_s;                 /* of the window */
    double cores;
    ARRAY(struct budget_part) parts;
    double cause_s[CAUSE_COUNT];
    struct budget_cells cells; /* whose items are the parts; empty unless asked for */
    /* The rest is empty without stacks. By stack: the wall time that its CPU time came to, and the
     * time that threads waited in it for a mutex or the GIL, whether or not on the path. */
    number_array wall_by_stack, locked_by_stack;
    double gil_stake_s, mutex_stake_s; /* what could be saved if nobody had to wait for them */
    double work_after_sleep_s;         /* of the wall time, since it first did nothing but sleep */
    bool uses_mpi;
    struct teams teams;

    struct stack_natures natures;
    ARRAY(struct budget_peer) peers;
    struct names texts;
};

/* `profile` is the run's, or NULL if it has no stacks, and must outlast the budget. `out` must be
 * deinitialised, even after a failure. */
MUST_CHECK struct error *budget_read(struct run *run, const struct profile *profile,
                                     struct budget *out);
/* The same, with its `cells`. */
MUST_CHECK struct error *budget_read_by_step(struct run *run, const struct profile *profile,
                                             struct budget *out);
void budget_deinit(struct budget *budget);
#define AUTO_BUDGET __attribute__((cleanup(budget_deinit)))

/* The wall time without waiting for a core. A share of this holds on a crowded machine too. */
static inline double budget_own_s(const struct budget *budget)
{
    return budget->wall_s - budget->cause_s[CAUSE_NO_CORE];
}
