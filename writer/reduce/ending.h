/* Completes a summary from a run's facts: how it ended, and what the kernel knew that no sample
 * saw.
 */
#pragma once

#include "writer/facts.h"
#include "writer/json.h"

/* The summary must hold the figures from the samples already. Unknown facts change nothing. */
void ending_apply(const double facts[FACT_COUNT], json_t *summary);
