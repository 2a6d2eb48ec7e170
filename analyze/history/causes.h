/* The functions, spans and holders of memory that account for a change between two sets of runs. */
#pragma once

#include "analyze/history/tally.h"
#include "analyze/model/weights.h"

/* Adds a table of each, which is empty unless both sides have them. */
MUST_CHECK struct error *causes_add(const struct request *request, const entry_list sides[SIDES],
                                    struct answer *answer);
