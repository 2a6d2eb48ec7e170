/* The two sides of a comparison, which the page draws too. */
#pragma once

#include "analyze/history/causes.h"
#include "analyze/store/groups.h"

/* Selects both sides from the request's two operands, and fills the answer. Its "fields" are those
 * that tell cells apart, and each row's "cell" has its values of them. `sides` is left with the
 * runs whose stacks may be pooled: those of the only cell, or none of a matrix. */
MUST_CHECK struct error *compare_add(const struct request *request, struct catalog *catalog,
                                     entry_list sides[SIDES], struct answer *answer);
