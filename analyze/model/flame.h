/* Stacks merged by function into a tree, for one set of weights or for two side by side. */
#pragma once

#include "analyze/model/weights.h"

struct flame_node {
    long parent;               /* an earlier node, or NO_ROW */
    const struct frame *frame; /* belongs to the weights that it came from */
    double total_s[2];
};

/* Zeroed, it is empty. */
struct flame {
    ARRAY(struct flame_node) nodes;
    double total_s[2];
    struct map index;
};

/* `node_of_stack`, unless NULL, gets the node of each stack that has weight. */
void flame_add(struct flame *flame, int side, const struct weights *weights, bool with_interpreter,
               long *node_of_stack);
void flame_deinit(struct flame *flame);
#define AUTO_FLAME __attribute__((cleanup(flame_deinit)))
