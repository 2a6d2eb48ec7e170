/* How far a drifting machine may set two blocks of runs apart, going by the drift within each. */
#pragma once

#include "proc/base/array.h"

/* Each block has two values or more, in order of time. The result is in their unit. */
double drift_reach(const number_array *first, const number_array *second);
