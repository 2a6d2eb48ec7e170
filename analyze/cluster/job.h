/* One launch of a parallel job, read rank by rank in memory that follows the size of one node. */
#pragma once

#include "analyze/answer.h"
#include "analyze/request.h"
#include "analyze/store/select.h"

/* job.c */
MUST_CHECK struct error *job_add(const struct request *request, const struct entry *job,
                                 struct answer *answer);

/* ranks.c: appends a row for each rank and for each node. */
MUST_CHECK struct error *ranks_read(const struct entry *job, json_t *ranks, json_t *nodes);
