/* runprof's command line. */
#pragma once

#include <stdio.h>

#include "proc/base/array.h"
#include "proc/base/error.h"
#include "sampler/repeat/cautions.h"
#include "writer/reduce/own_code.h"

enum running_stacks {
    RUNNING_STACKS_AUTO,
    RUNNING_STACKS_ON, /* even where the shield fails its self-test */
    RUNNING_STACKS_OFF,
    RUNNING_STACKS_SHIELDED, /* on, and with the shield whatever the kernel */
};

struct options {
    char **command; /* ends with NULL */
    char **argv;    /* runprof's own */
    bool help, version;
    /* GNU time's. `format` is NULL for runprof's own summary. */
    const char *format, *output;
    bool verbose, append, quiet;

    const char *record, *store, *json, *name;
    bool no_record;
    text_array tags;
    double interval_s; /* NAN: the default schedule */
    double idle_below_percent;
    bool follow, detach, marks;
    long pid;          /* 0 unless attaching */
    double duration_s; /* infinite unless given */
    text_array metrics, timers;

    bool battery, interleave;
    long repeat, warmup;
    const char *setup, *prepare;
    text_array parameters;    /* as given */
    text_array settings;      /* this run's own KEY=VALUE, within a battery */
    struct cautions cautions; /* what its battery has warned of */
    bool is_later_turn;       /* not the first run of its battery */
    bool hook_failed;         /* so the run is only recorded as failed */

    const char *journal_directory, *stack_ranks;
    bool all_ranks, heap, jit, gpu, no_gpu;
    const char *stacks, *running_stacks_word;
    enum running_stacks running_stacks;
    struct own_code_wishes own_code;
    double stacks_hz; /* 0 without --stacks */
};

MUST_CHECK struct error *options_parse(int argc, char **argv, struct options *out);
void options_print_help(FILE *out);
