/* The ledgers of one of the kernel's counters, against which samples are reconciled. */
#pragma once

#include "analyze/page/choices.h"

/* "NAME.tree" and "NAME.roles", as `usage_query_total` reads them; and the summary's figure as the
 * run's NAME. */
MUST_CHECK struct error *counter_data_add(const struct run_choices *choices, const char *name,
                                          enum metric counter);
