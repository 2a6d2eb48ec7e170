/* One launch of a parallel job: its census, efficiency and balance, as `job` and the page give
 * them. */
#pragma once

#include "analyze/answer.h"
#include "analyze/request.h"
#include "analyze/store/select.h"

/* A rank stands out once its work is above the mean by this share. */
#define BALANCED_WITHIN 0.05

MUST_CHECK struct error *job_add(const struct request *request, const struct entry *job,
                                 struct answer *answer);
