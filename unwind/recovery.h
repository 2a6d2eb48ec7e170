/* Runs the unwinder's work under a guard. A crash, a hang or a lack of memory costs the stack in
 * hand, and whatever was being read is not read again. After too many, no more stacks are made. */
#pragma once

#include "unwind/unwinder.h"

void recovery_init(struct unwinder *unwinder);
/* Returns whether the work was done. It is tried even when stacks have stopped. */
bool recovery_try(struct unwinder *unwinder, void (*work)(void *), void *argument);
/* What stands for a stack that a fault has cost. */
struct named_stack recovery_lost_stack(const struct unwinder *unwinder);
