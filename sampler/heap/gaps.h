/* The words for a program whose allocations are not followed, or not all of them. */
#pragma once

#include "unwind/ring.h"

/* Allocated; NULL for a gap that no agent sends. `reason` is the last that the program gave for
 * standing down, or 0, and `role` may be NULL. */
char *gaps_describe(enum heap_gap gap, enum stand_down_reason reason, const char *role);
