/* The functions that account for a change, with their CPU time and their waiting kept apart. */
#pragma once

#include "analyze/history/tally.h"
#include "analyze/model/weights.h"

#define NO_CORE "[waiting for a core]"

/* Adds to the document's "functions_cpu", "functions_waiting" and, with both together, "functions".
 * They stay empty unless both sides have stacks. `caption` names a cell of a matrix, or is empty.
 */
MUST_CHECK struct error *changed_functions_add(const struct request *request,
                                               const entry_list sides[SIDES], const char *caption,
                                               struct answer *answer);
/* The CPU clock if only CPU time is compared, and otherwise the wall clock. */
enum clock clock_compared(const struct request *request);
/* Appends the runs whose stacks are compared, the latest first. */
void latest_with_stacks(const entry_list *runs, entry_list *out);
