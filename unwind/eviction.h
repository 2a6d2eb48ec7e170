/* Closes modules that the job has done with, so that memory stays bounded and no deleted file is
 * kept. Those that process after process runs, as a build does its compiler, are kept longest. */
#pragma once

#include "unwind/unwinder.h"

/* Whether it is time for another round. */
bool eviction_is_due(const struct unwinder *unwinder);
/* With `keep_none`, every module that is idle goes. */
void eviction_run(struct unwinder *unwinder, bool keep_none);
