/* The ranks of one launch as one run. Two steps of a job are two runs, always. */
#pragma once

#include "analyze/store/catalog.h"

/* Replaces the ranks in the list by an entry for each launch, which belongs to the catalog. */
void jobs_merge(struct catalog *catalog, entry_list *runs);
/* -1 if the run is not a rank. */
long entry_rank(const struct entry *entry);
/* The name of a rank's node. */
const char *entry_node(const struct entry *rank);
/* Whether any rank of a merged entry was seen to hold memory on a GPU. */
bool job_has_gpu_metrics(const struct entry *job);
/* How many ranks a merged entry was launched with, as far as is known. */
long job_size(const struct entry *job);
