/* The memory and pressure of the cgroup that the job is in, for as long as it seems to be the job's
 * own. `cgroup.h` follows those that hold its limits, which may lie above and be shared. */
#pragma once

#include "sampler/sources/source.h"

extern const struct source own_cgroup_source;
