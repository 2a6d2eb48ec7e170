/* The two sides of a comparison, which the page draws too. */
#pragma once

#include "analyze/history/cells.h"

struct compared {
    entry_list sides[SIDES];
    struct cells cells;
};

/* Selects both sides from the request's two operands, and fills the answer with the verdicts. Its
 * "fields" are those that tell cells apart, and each row's "cell" has its values of them. `out`
 * must start zeroed, and be deinitialised even after a failure. */
MUST_CHECK struct error *compare_add(const struct request *request, struct catalog *catalog,
                                     struct compared *out, struct answer *answer);
void compared_deinit(struct compared *compared);
#define AUTO_COMPARED __attribute__((cleanup(compared_deinit)))
