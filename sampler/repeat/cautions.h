/* Warnings that a battery may not time what was meant. Each is printed once, and recorded in every
 * run from then on. */
#pragma once

#include "proc/base/array.h"

struct caution {
    const char *code;
    char *message;
};

struct cautions {
    ARRAY(struct caution) given;
    bool quiet; /* recorded, but not printed */
};

PRINTF(3) void cautions_add(struct cautions *cautions, const char *code, const char *format, ...);
void cautions_print_again(const struct cautions *cautions);
