/* The installed distribution that a Python script or module belongs to. */
#pragma once

#include "sampler/software/python_start.h"

/* Sets the package, version and source, unless there is doubt: a copy that comes earlier in the
 * search path, or the records of two versions. */
void python_package_find(const struct launch *launch, const struct python_start *start,
                         struct software *out);
