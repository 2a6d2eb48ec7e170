/* The flame graph's tree of functions, in a size that does not grow with the run. */
#pragma once

#include "analyze/model/call_tree.h"

/* Sets "frames" and "nodes". Gives, allocated, where each of the tree's nodes went: the smallest
 * are gathered under a remark. */
long *stack_tree_put(json_t *stacks, const struct call_tree *tree);
