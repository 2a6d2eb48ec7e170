/* One program or script of the job, with what its files tell of its version. Nothing is run. */
#pragma once

#include "sampler/software/launch.h"

/* Every text is allocated, or NULL where it is unknown. */
struct software {
    char *name, *path;
    char *package, *version;
    const char *source; /* a constant: where the version was read */
    char *build_id;
};
