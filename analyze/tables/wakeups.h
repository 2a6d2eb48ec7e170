/* Tables of wakeups. */
#pragma once

#include "analyze/model/sleepers.h"

/* Each kind of thread and where it sleeps, as the document's "sleepers". */
void wakeups_add_sleepers(const struct request *request, const struct sleepers *sleepers,
                          const char *heading, struct answer *answer);
/* Ends an answer whose tables were filled from the wakeups clock as if it counted seconds. `run` is
 * NULL for a parallel job. */
MUST_CHECK struct error *wakeups_finish(const struct request *request, struct run *run,
                                        const struct weights *weights, struct answer *answer);
