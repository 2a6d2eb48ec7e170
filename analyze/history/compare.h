/* The two sides of a comparison, which the page draws too. */
#pragma once

#include "analyze/history/groups.h"
#include "analyze/run/weights.h"

enum { BASE, NEW, SIDES };

/* Selects both sides from the request's two operands, and fills the answer. */
MUST_CHECK struct error *compare_add(const struct request *request, struct catalog *catalog,
                                     entry_list sides[SIDES], struct answer *answer);

/* causes.c: the functions and spans that account for a change, where both sides have them. */
MUST_CHECK struct error *causes_add(const struct request *request, const entry_list sides[SIDES],
                                    struct answer *answer);
/* The stacks of a mean run, from the latest few that have any: by the CPU clock if only CPU time is
 * compared, and otherwise by the wall clock. `out` must be deinitialised. */
MUST_CHECK struct error *causes_mean_weights(const struct request *request, const entry_list *runs,
                                             struct weights *out);
