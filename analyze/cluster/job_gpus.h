/* The GPU metrics of whole parallel jobs. */
#pragma once

#include "analyze/store/entry.h"
#include "proc/base/error.h"

/* Sets them for each entry that stands for a job. Where ranks share a GPU, that takes their
 * recordings. */
MUST_CHECK struct error *job_gpus_load(const entry_list *runs);
