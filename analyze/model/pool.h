/* The stacks of several runs as one set of weights, which belongs to no run. */
#pragma once

#include "analyze/model/weights.h"
#include "analyze/store/entry.h"

/* `pool` starts zeroed but for its clock. `request` narrows each run, and may be NULL. */
MUST_CHECK struct error *pool_add_entry(struct weights *pool, const struct entry *entry,
                                        const struct request *request);
/* The whole of each run. `request` says only whose code is whose. */
MUST_CHECK struct error *pool_add_whole(struct weights *pool, const struct entry *entry,
                                        const struct request *request);
