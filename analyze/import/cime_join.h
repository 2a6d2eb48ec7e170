/* Joins the lines of CIME's throughput and memory logs into one history, whether the logs come
 * together or one is in the store already. */
#pragma once

#include "analyze/answer.h"
#include "analyze/store/catalog.h"

/* A member of a summary that has gained a metric, and so takes the place of the stored run. */
#define IMPORT_REPLACES "replaces"

/* Rewrites CIME's runs among `runs`. A line that joins another leaves the list. */
MUST_CHECK struct error *cime_join(struct catalog *catalog, json_t *runs, struct answer *answer);
