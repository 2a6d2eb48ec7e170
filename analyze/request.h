/* runprof-analyze's command line. Each command names the options that it takes. */
#pragma once

#include <stdio.h>

#include "analyze/answer.h"
#include "analyze/render/render.h"
#include "writer/reduce/own_code.h"

struct request {
    text_array operands;
    bool help;
    const char *store, *format_name, *output;
    enum format format;
    long top; /* -1: the command's own choice */

    double from_s, to_s;
    const char *phase, *span, *role;
    double memory_bytes, cores, headroom_percent;
    long gpus; /* -1: not given */
    double gpu_memory_bytes;
    bool node_as_recorded; /* those are the run's own, not the user's */
    double idle_below_percent;

    const char *by, *clock, *function, *as;
    text_array metrics, tolerances;
    const char *aggregate, *columns, *reason, *junit;
    const char *name, *host, *decimal, *dates, *encoding;
    const char *chart, *panel, *table;
    bool yes, list, anonymize;
    struct own_code_wishes own_code;
    bool own, growth, heap;
    bool python, interpreter, inlined, all_threads;
};

struct command {
    const char *name, *operands, *help;
    const char *options; /* their long names, separated by spaces */
    size_t fewest_operands, most_operands;
    struct error *(*ask)(const struct request *request, struct answer *answer);
};

/* `argv` starts with the command's name. */
MUST_CHECK struct error *request_parse(const struct command *command, int argc, char **argv,
                                       struct request *out);
void request_deinit(struct request *request);
void request_print_help(const struct command *command, FILE *out);

/* The operand at `index`, or `fallback`. */
const char *request_operand(const struct request *request, size_t index, const char *fallback);
/* How many rows to show: 0 for all. */
size_t request_top(const struct request *request, size_t usual);
/* The position of an option's value among `choices`; the first, if it was not given. */
MUST_CHECK struct error *request_choice(const char *option, const char *value,
                                        const char *const *choices, size_t count, int *out);
