/* The table of timers across ranks: the least, the mean and the most, and whose they are. */
#pragma once

#include "analyze/answer.h"
#include "analyze/request.h"
#include "analyze/store/entry.h"

/* The timers of all of a job's ranks, within the request's window. */
MUST_CHECK struct error *timer_table_read(const struct request *request, const struct entry *job,
                                          struct answer *answer, timer_list *out);
/* Adds them, longest first, as the document's `key`. `job` names the hosts, and may be NULL. */
struct section *timer_table_add(struct answer *answer, const char *key, const char *heading,
                                const timer_list *timers, const struct entry *job);
