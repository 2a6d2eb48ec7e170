/* Whether a recording shows all that its job needs. Advice from one that does not would be too low.
 */
#pragma once

#include "analyze/model/run.h"

struct gap {
    const char *code; /* NULL if there is none */
    char *words;      /* what follows the run's name in a sentence */
};

struct gap gap_find(const struct run *run);
/* From how it ended alone. */
struct gap gap_in_ending(const json_t *summary);
