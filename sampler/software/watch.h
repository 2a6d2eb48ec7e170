/* Notes which programs do the job's work, and has their versions recorded. The sampling thread
 * reads only /proc. Each new program's files are read on a side thread, which is given up on if
 * their file system does not answer. */
#pragma once

#include "proc/base/map.h"
#include "sampler/processes/tree_state.h"

/* Zeroed, it is ready for use. It must last until the process ends. */
struct software_watch {
    struct names seen;
    ARRAY(struct lookup *) lookups;
};

/* Call it at each tick, before the rows are written. */
void software_watch_tick(struct software_watch *watch, struct tree *tree);
/* Waits a moment for the files that are still being read. */
void software_watch_finish(const struct software_watch *watch);
