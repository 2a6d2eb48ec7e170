/* The combinations of a battery's parameters. The last parameter changes fastest. */
#pragma once

#include "proc/base/array.h"
#include "proc/base/error.h"

struct parameter {
    char *key;
    text_array values;
};

struct combinations {
    ARRAY(struct parameter) parameters;
    size_t count;
};

MUST_CHECK struct error *combinations_parse(const text_array *options, struct combinations *out);
/* Appends one combination's KEY=VALUE texts. */
void combinations_get(const struct combinations *combinations, size_t index, text_array *settings);
/* Replaces each {KEY}, but never ${KEY}, and never within a value. Allocated. */
char *combinations_fill(const text_array *settings, const char *text);
