/* The network's traffic: the job's where it has a namespace to itself, and otherwise the node's. */
#pragma once

#include "sampler/sources/source.h"

extern const struct source network_source;
