/* Command-line options as a table, which drives both getopt_long and --help. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "proc/base/error.h"

enum flag_type {
    FLAG_HEADING,  /* only a line of --help */
    FLAG_SWITCH,   /* bool */
    FLAG_TEXT,     /* const char * */
    FLAG_OPTIONAL, /* const char *, empty when no value is given */
    FLAG_PRESET,   /* const char *, set to `preset` by an option that takes no value */
    FLAG_LIST,     /* text_array, one item each time that the option is given */
    FLAG_COUNT,    /* long, from 0 */
    FLAG_NUMBER,   /* double, above 0 */
    FLAG_DURATION, /* double */
    FLAG_SIZE,     /* double */
    FLAG_PERCENT,  /* double */
};

struct flag {
    const char *name;
    char letter; /* or 0 */
    enum flag_type type;
    size_t offset; /* of the value in the caller's structure */
    const char *argument, *help, *preset;
};

struct flag_set {
    const struct flag *flags;
    size_t count;
    /* The first operand ends the options, as it must where it starts another command. */
    bool stop_at_operand;
};

/* Stores each option's value in `values`, and the index of the first operand in `operands`. */
MUST_CHECK struct error *flags_parse(const struct flag_set *set, int argc, char **argv,
                                     void *values, int *operands);
void flags_print_help(const struct flag_set *set, FILE *out);
