#include "analyze/page/stack_tree.h"

#include <math.h>

#include "analyze/model/frames.h"
#include "analyze/statistics/summary.h"

enum { MOST_NODES = 12000, NAME_LIMIT = 160 };

static double share_of(const struct call_tree *tree, const struct call_node *node)
{
    return fmax(known_or(node->total_s[0] / tree->total_s[0], 0),
                known_or(node->total_s[1] / tree->total_s[1], 0));
}

static long put_node(json_t *stacks, struct map *frames, long parent, const struct frame *frame)
{
    json_t *list = json_list(stacks, "frames"), *nodes = json_list(stacks, "nodes");
    uint64_t key = frame_name_key(frame);
    if (!map_number(frames, key)) {
        AUTO_BUFFER struct buffer name = {0};
        style_clip(&name, frame->function, NAME_LIMIT);
        json_array_append_new(
            list,
            json_pack("[o,o,s]", json_from_text(buffer_text(&name)), json_from_text(frame->module),
                      frame->kind == FRAME_INLINED ? "inlined" : frame_language(frame)));
        map_set_number(frames, key, json_array_size(list));
    }
    json_array_append_new(
        nodes, json_pack("[I,I]", (json_int_t)parent, (json_int_t)map_number(frames, key) - 1));
    return (long)json_array_size(nodes) - 1;
}

long *stack_tree_put(json_t *stacks, const struct call_tree *tree)
{
    static const struct frame rest = {"[smaller stacks]", "", "", 0, 0, FRAME_MARKER};
    AUTO_NUMBERS number_array shares = {0};
    array_each (node, &tree->nodes)
        *array_push(&shares) = share_of(tree, node);
    numbers_sort(&shares);
    double least = shares.count > MOST_NODES ? shares.items[shares.count - MOST_NODES] : 0;
    long *placed = allocate(tree->nodes.count, sizeof *placed);
    struct map frames = {0}, remarks = {0};
    json_list(stacks, "frames");
    json_list(stacks, "nodes");
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        long parent = node->parent == NO_ROW ? NO_ROW : placed[node->parent];
        if (share_of(tree, node) > least) {
            placed[i] = put_node(stacks, &frames, parent, node->frame);
        } else if (node->parent != NO_ROW &&
                   !(share_of(tree, &tree->nodes.items[node->parent]) > least)) {
            placed[i] = parent;
        } else {
            if (!map_number(&remarks, (uint64_t)parent))
                map_set_number(&remarks, (uint64_t)parent,
                               (uintptr_t)put_node(stacks, &frames, parent, &rest) + 1);
            placed[i] = (long)map_number(&remarks, (uint64_t)parent) - 1;
        }
    }
    map_deinit(&frames);
    map_deinit(&remarks);
    return placed;
}
