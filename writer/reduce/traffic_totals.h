/* From the facts about traffic to the summary's `node_traffic`, `own_network` and two metrics. */
#pragma once

#include "writer/facts.h"
#include "writer/json.h"

/* The summary must have its wall time already. */
void traffic_totals_apply(const double facts[FACT_COUNT], json_t *summary);
