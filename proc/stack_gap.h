/* The words for CPU time that has no stack. */
#pragma once

#include "proc/activity.h"
#include "proc/base/allocate.h"

/* Such as "a static program". */
NEVER_NULL const char *stack_gap_phrase(enum stack_gap gap);
/* The name of the marker frame, allocated: "[no stack for ROLE: PHRASE]". `role` may be NULL. */
NEVER_NULL char *stack_gap_remark(enum stack_gap gap, const char *role);
