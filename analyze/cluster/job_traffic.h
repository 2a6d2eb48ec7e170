/* The lines of `job` about the network and shared file systems. */
#pragma once

#include "analyze/answer.h"
#include "analyze/store/entry.h"

void job_add_traffic(const struct entry *job, const json_t *nodes, struct answer *answer);
