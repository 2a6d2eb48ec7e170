/* How much of a parallel job's time went to waiting for files. */
#pragma once

#include "analyze/store/entry.h"

/* Sets io_wait_s and wall_excluding_io_s for each job that has ranks with stacks. It may have to
 * read their recordings, so a job lacks both until a question asks. */
MUST_CHECK struct error *job_io_wait_load(const entry_list *runs);
