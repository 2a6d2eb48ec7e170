/* Which metrics `check` judges, and by what tolerance. */
#pragma once

#include "analyze/request.h"
#include "analyze/store/entry.h"

#define USUAL_TOLERANCE_PERCENT 10.0

/* Gives an object with the tolerance of each metric, in the order of the rows, and loads what the
 * runs need for them. The runs are alike. `named` gets each name that --tolerance gave, with
 * whether it has meant a metric in this call or an earlier one. */
MUST_CHECK struct error *gated_metrics(const struct request *request, const json_t *blessings,
                                       const entry_list *runs, json_t *named, json_t *out);
