/* The processes that outlive the command. Many end of themselves a moment later, once they find
 * that it has gone, and those are no cause for a warning. */
#pragma once

#include "sampler/processes/tree_state.h"

/* After the last scan: waits briefly while any is at work, and marks those that end `leaving`. */
void survivors_await(struct tree *tree);
/* Names the others. It does not read /proc. */
void survivors_warn(const struct tree *tree);
