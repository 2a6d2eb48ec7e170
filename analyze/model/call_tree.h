/* Stacks merged by function into a tree, for one set of weights or for two side by side. */
#pragma once

#include "analyze/model/weights.h"

struct call_node {
    long parent;               /* an earlier node, or NO_ROW */
    const struct frame *frame; /* belongs to the weights that it came from */
    double total_s[2];         /* by side */
    /* Of the stacks that end here. The heaviest gives the line numbers. */
    double self_s, heaviest_s;
    long heaviest_stack;
};

/* Zeroed but for its rules, it is empty. */
struct call_tree {
    bool with_interpreter;
    /* Functions are told apart by name, so that two runs can share the tree, and the frames that
     * every thread begins with are left out. */
    bool for_picture;
    size_t depth; /* only so many innermost frames count; 0 for all */

    ARRAY(struct call_node) nodes;
    double total_s[2];
    struct map index;
};

/* `node_of_stack`, unless NULL, gets the node of each stack that has weight. */
void call_tree_add(struct call_tree *tree, int side, const struct weights *weights,
                   long *node_of_stack);
void call_tree_deinit(struct call_tree *tree);
#define AUTO_CALL_TREE __attribute__((cleanup(call_tree_deinit)))

/* Stacks that end at the same node, as one. */
struct merged_stack {
    long stack; /* the heaviest of them */
    double seconds;
};
typedef ARRAY(struct merged_stack) merged_stacks;

/* Appends them, sorted by time. `depth` is as in the tree. */
void call_tree_stacks(const struct weights *weights, bool with_interpreter, size_t depth,
                      merged_stacks *out);
