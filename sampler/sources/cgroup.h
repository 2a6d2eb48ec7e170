/* What the cgroups that limit the job count against those limits: memory held, and throttling. */
#pragma once

#include "sampler/sources/source.h"

extern const struct source cgroup_source;
