/* The whole machine's memory, CPU time and load, which say how contended it was. */
#pragma once

#include "sampler/sources/source.h"

extern const struct source node_source;
