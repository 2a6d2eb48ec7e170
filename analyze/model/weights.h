/* A run's stacks, each weighted by the time that it took on one clock. */
#pragma once

#include "analyze/model/run.h"
#include "writer/reduce/profile.h"
#include "writer/stack_sample.h"

/* On the last clock, a stack's weight and the total are numbers of wakeups, not seconds. */
enum clock { CLOCK_CPU, CLOCK_WAIT, CLOCK_WALL, CLOCK_WAKEUPS, CLOCK_KINDS };
extern const char *const clock_names[CLOCK_KINDS];

/* The time of one stack in one kind of wait. */
struct stack_wait {
    long stack, file;
    enum activity activity;
    double seconds;
};

/* The CPU time of one stack whose samples name one file. */
struct stack_file_cpu {
    long stack, file;
    unsigned flags;
    double seconds;
};

struct weights {
    struct profile profile;
    number_array seconds; /* by stack; what no stack covers has stacks of one marker */
    double total_s;
    ARRAY(struct stack_wait) waits;
    ARRAY(struct stack_file_cpu) file_cpu; /* only on the CPU clock */
    double activity_s[ACTIVITY_COUNT];     /* on every clock, but without what was left out */
    double left_out_s;                     /* parked threads and waiting parents */
    double cpu_s;                          /* by the CPU clocks */
    double outside_s, recovered_s;
    double cpu_samples; /* about how many the CPU time rests on */
    /* What comes from folded samples that lie only partly in the window, and their longest stretch.
     */
    double estimated_s, longest_cut_s;
    number_array cpu_by_stack, spinning_s; /* by stack, whatever the clock */
    number_array
        suspended_s; /* by stack, summed over its tasks; only on the wait and wall clocks */

    const struct run *run;
    ARRAY(bool) awaits_gpu; /* by recorded stack; empty in a pool */
    enum clock clock;
    bool in_bytes; /* the weights are memory held, and the clock means nothing */
    bool all_threads;
    struct map wait_index, file_cpu_index;
    struct names pooled_files;
};

static inline bool run_has_stacks(const struct run *run)
{
    return json_object_get(run->summary, "stacks");
}

/* `out` must be deinitialised, even after a failure. */
MUST_CHECK struct error *weights_read(const struct run *run, enum clock clock, bool all_threads,
                                      struct weights *out);
/* On the CPU clock and the wait clock, in one pass over the samples. */
MUST_CHECK struct error *weights_read_both(const struct run *run, struct weights *running,
                                           struct weights *waiting);
/* The sample as it counts: blocked for a GPU, it is a wait of that kind, and never left out. */
struct stack_sample weights_classify(const struct weights *weights,
                                     const struct stack_sample *sample);
/* What a sample adds to its stack's weight. */
double weights_of_sample(const struct weights *weights, const struct stack_sample *sample);
/* With every weight left at 0. */
MUST_CHECK struct error *weights_start(const struct run *run, struct weights *out);
/* The time waited for each of the profile's files, allocated. */
double *weights_by_file(const struct weights *weights);
void weights_deinit(struct weights *weights);
#define AUTO_WEIGHTS __attribute__((cleanup(weights_deinit)))

/* The same weights, for a view of their profile. Of the result, only the profile is to be
 * deinitialised. */
struct weights weights_with_view(const struct weights *weights, struct profile view);

/* Warns if much of the time rests on how folded samples are spread. */
void weights_warn_of_folds(const struct weights *weights, struct answer *answer);
/* Says how much of the CPU time the stacks cover, and why the rest is missing. */
void weights_explain(const struct weights *weights, struct answer *answer);
