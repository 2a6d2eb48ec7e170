#include "analyze/model/call_tree.h"

#include "analyze/model/frames.h"

static long child_of(struct call_tree *tree, long parent, const struct frame *frame)
{
    const uint64_t parts[] = {(uint64_t)parent, tree->for_picture
                                                    ? frame_name_key(frame)
                                                    : frame_key(frame, RANK_FUNCTION)};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (!map_number(&tree->index, key)) {
        *array_push(&tree->nodes) = (struct call_node){parent, frame};
        map_set_number(&tree->index, key, tree->nodes.count);
    }
    return (long)map_number(&tree->index, key) - 1;
}

static void add_own_time(struct call_node *node, long stack, double seconds)
{
    node->self_s += seconds;
    if (seconds > node->heaviest_s) {
        node->heaviest_s = seconds;
        node->heaviest_stack = stack;
    }
}

void call_tree_add(struct call_tree *tree, int side, const struct weights *weights,
                   long *node_of_stack)
{
    frame_path path = {0};
    for (size_t stack = 0; stack < weights->seconds.count; stack++) {
        double seconds = weights->seconds.items[stack];
        if (!(seconds > 0))
            continue;
        profile_path(&weights->profile, (long)stack, tree->with_interpreter, &path);
        if (tree->for_picture)
            path_drop_runtime_start(&path);
        if (tree->depth && path.count > tree->depth)
            path.count = tree->depth;
        long node = NO_ROW;
        for (size_t depth = path.count; depth-- > 0;) {
            node = child_of(tree, node, path.items[depth]);
            tree->nodes.items[node].total_s[side] += seconds;
        }
        if (node != NO_ROW)
            add_own_time(&tree->nodes.items[node], (long)stack, seconds);
        tree->total_s[side] += seconds;
        if (node_of_stack)
            node_of_stack[stack] = node;
    }
    array_free(&path);
}

void call_tree_deinit(struct call_tree *tree)
{
    array_free(&tree->nodes);
    map_deinit(&tree->index);
}

static int by_seconds(const void *left, const void *right)
{
    const struct merged_stack *a = left, *b = right;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds) : COMPARE(a->stack, b->stack);
}

void call_tree_stacks(const struct weights *weights, bool with_interpreter, size_t depth,
                      merged_stacks *out)
{
    AUTO_CALL_TREE struct call_tree tree = {.with_interpreter = with_interpreter, .depth = depth};
    call_tree_add(&tree, 0, weights, NULL);
    array_each (node, &tree.nodes)
        if (node->self_s > 0)
            *array_push(out) = (struct merged_stack){node->heaviest_stack, node->self_s};
    array_sort(out, by_seconds);
}
