/* The flame graph's tree of frames, in a size that does not grow with the run.
 *
 *   "frames"  [function, module, language, 1 if it is own code, first line, 1 if it is a gap]
 *   "lines"   [place, source text or null], of own code only
 *   "nodes"   [parent, frame, frame as the commands fold it, line]; -1 is none
 *
 * A parent comes before its children. Calls from two lines of one function are two nodes. */
#pragma once

#include "analyze/model/weights.h"

/* Lines move from one version to the next, so a tree for two versions goes by names alone. */
enum stack_detail { STACKS_BY_LINE, STACKS_BY_NAME };

/* Sets those three members from the stacks that have weight in any of the views. Each of
 * `node_of_stack` gets, allocated, the node of each of its view's stacks, or NO_ROW if the stack
 * has no weight. The smallest stacks are gathered under a remark. */
void stack_tree_put(json_t *stacks, enum stack_detail detail, const struct weights *const views[],
                    size_t view_count, long *node_of_stack[]);
/* Adds an outermost node that is only a remark, of time that is nobody's code, and returns it. */
long stack_tree_add_remark(json_t *stacks, const char *remark);
