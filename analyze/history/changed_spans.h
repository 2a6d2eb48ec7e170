/* The spans that account for a change between two sets of runs. */
#pragma once

#include "analyze/history/tally.h"
#include "analyze/store/entry.h"

/* Adds the table "spans", which is empty unless both sides have some. */
MUST_CHECK struct error *changed_spans_add(const struct request *request,
                                           const entry_list sides[SIDES], struct answer *answer);
