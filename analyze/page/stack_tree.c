#include "analyze/page/stack_tree.h"

#include "analyze/model/frames.h"
#include "analyze/tables/hot_table.h"
#include "proc/stack_gap.h"
#include "writer/reduce/views.h"

enum { MOST_NODES = 16000, MOST_TEXT_BYTES = 700000, BYTES_AROUND_TEXTS = 24 };

struct node {
    long parent;
    const struct frame *frame, *folded; /* `folded` is NULL where folding hides the frame */
    double share;                       /* summed over the views */
    bool ends_stacks, is_kept;
};

struct tree {
    enum stack_detail detail;
    ARRAY(struct node) nodes;
    struct map positions; /* plus one */
};

typedef ARRAY(struct node) node_path;

static uint64_t function_key(const struct tree *tree, const struct frame *frame)
{
    const uint64_t parts[] = {frame_name_key(frame), frame->is_own,
                              tree->detail == STACKS_BY_LINE ? (uint64_t)frame->first_line : 0};
    return hash_bytes(parts, sizeof parts);
}

/* Zero if the tree does not tell the frame's line. */
static uint64_t line_key(const struct tree *tree, const struct frame *frame)
{
    if (tree->detail != STACKS_BY_LINE || !frame->is_own || frame->line <= 0)
        return 0;
    /* A line is the same whether its function was inlined or called. */
    struct frame called = *frame;
    if (called.kind == FRAME_INLINED)
        called.kind = FRAME_NATIVE;
    const uint64_t parts[] = {function_key(tree, &called), (uint64_t)frame->line,
                              hash_bytes(frame->file, strlen(frame->file))};
    return hash_bytes(parts, sizeof parts);
}

static long child_of(struct tree *tree, long parent, struct node child)
{
    const uint64_t parts[] = {(uint64_t)parent, function_key(tree, child.frame),
                              child.folded ? function_key(tree, child.folded) : 0,
                              line_key(tree, child.frame)};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (!map_number(&tree->positions, key)) {
        child.parent = parent;
        *array_push(&tree->nodes) = child;
        map_set_number(&tree->positions, key, tree->nodes.count);
    }
    size_t position = map_number(&tree->positions, key) - 1;
    /* Each rank of a job keeps the text of its own hottest lines. */
    if (child.frame->source)
        tree->nodes.items[position].frame = child.frame;
    return (long)position;
}

/* A stack's frames as profile_path gives them, each beside what the folded view makes of it. */
static void read_path(const struct profile *profile, const struct profile *folded, long stack,
                      node_path *out)
{
    bool has_interpreted = false;
    out->count = 0;
    for (long shown = stack; stack != NO_ROW; stack = profile->stacks.items[stack].parent) {
        struct node node = {.frame = profile_frame(profile, stack)};
        /* Folding hides a frame by giving its stack the place of one further out. */
        if (shown != NO_ROW &&
            folded->stacks.items[shown].parent == profile->stacks.items[stack].parent) {
            node.folded = profile_frame(folded, shown);
            shown = folded->stacks.items[shown].parent;
        }
        if (node.frame) {
            *array_push(out) = node;
            has_interpreted |= frame_is_interpreted(node.frame);
        }
    }
    size_t kept = 0;
    array_each (node, out)
        if (!has_interpreted || node->frame->kind != FRAME_INTERPRETER)
            out->items[kept++] = *node;
    out->count = kept;
    while (out->count > 1 && frame_is_runtime_start(array_last(out)->frame))
        out->count--;
}

/* Gives the node of each stack, allocated. */
static long *add_view(struct tree *tree, const struct weights *view, const struct profile *folded)
{
    long *node_of_stack = allocate(view->seconds.count, sizeof *node_of_stack);
    double whole = 0;
    array_each (seconds, &view->seconds)
        whole += *seconds > 0 ? *seconds : 0;
    node_path path = {0};
    for (size_t stack = 0; stack < view->seconds.count; stack++) {
        long node = NO_ROW;
        path.count = 0;
        if (view->seconds.items[stack] > 0)
            read_path(&view->profile, folded, (long)stack, &path);
        for (size_t depth = path.count; depth-- > 0;) {
            node = child_of(tree, node, path.items[depth]);
            tree->nodes.items[node].share += view->seconds.items[stack] / whole;
        }
        if (node != NO_ROW)
            tree->nodes.items[node].ends_stacks = true;
        node_of_stack[stack] = node;
    }
    array_free(&path);
    return node_of_stack;
}

/* A parent is never smaller than its child, and lies before it. */
static int by_share(const void *left, const void *right)
{
    const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
    int order = COMPARE(b->share, a->share);
    return order ? order : COMPARE(a, b);
}

static size_t bytes_if_new(struct map *seen, uint64_t key, const char *first, const char *second)
{
    if (!key || map_number(seen, key))
        return 0;
    map_set_number(seen, key, 1);
    return BYTES_AROUND_TEXTS + strlen(first) + (second ? strlen(second) : 0);
}

/* Names are never cut, so long ones leave room for fewer nodes. */
static void keep_largest(struct tree *tree)
{
    ARRAY(struct node *) order = {0};
    array_each (node, &tree->nodes)
        *array_push(&order) = node;
    array_sort(&order, by_share);
    struct map seen = {0};
    size_t bytes = 0;
    for (size_t i = 0; i < order.count && i < MOST_NODES && bytes < MOST_TEXT_BYTES; i++) {
        const struct frame *frame = order.items[i]->frame, *folded = order.items[i]->folded;
        order.items[i]->is_kept = true;
        bytes += bytes_if_new(&seen, function_key(tree, frame), frame_name(frame), frame->module);
        bytes += bytes_if_new(&seen, line_key(tree, frame), frame->module, frame->source);
        if (folded)
            bytes +=
                bytes_if_new(&seen, function_key(tree, folded), frame_name(folded), folded->module);
    }
    map_deinit(&seen);
    array_free(&order);
}

struct output {
    const struct tree *tree;
    json_t *frames, *lines, *nodes;
    struct map positions; /* of frames and lines, plus one */
    struct map remarks;   /* their nodes, plus one */
};

static json_int_t put_frame(struct output *output, const struct frame *frame)
{
    if (!frame)
        return NO_ROW;
    uint64_t key = function_key(output->tree, frame);
    if (!map_number(&output->positions, key)) {
        json_array_append_new(
            output->frames,
            json_pack("[o,o,s,i,i,i]", json_from_text(frame_name(frame)),
                      json_from_text(frame->module),
                      frame->kind == FRAME_INLINED ? "inlined" : frame_language(frame),
                      frame->is_own, output->tree->detail == STACKS_BY_LINE ? frame->first_line : 0,
                      frame->gap != GAP_NONE));
        map_set_number(&output->positions, key, json_array_size(output->frames));
    }
    return (json_int_t)map_number(&output->positions, key) - 1;
}

static json_int_t put_line(struct output *output, const struct frame *frame)
{
    uint64_t key = line_key(output->tree, frame);
    if (!key)
        return NO_ROW;
    if (!map_number(&output->positions, key)) {
        AUTO_FREE char *place = hot_place(frame, true);
        json_array_append_new(output->lines, json_pack("[o,n]", json_from_text(place)));
        map_set_number(&output->positions, key, json_array_size(output->lines));
    }
    size_t position = map_number(&output->positions, key) - 1;
    if (frame->source)
        json_array_set_new(json_array_get(output->lines, position), 1,
                           json_from_text(frame->source));
    return (json_int_t)position;
}

static long put_node(struct output *output, long parent, const struct frame *frame,
                     const struct frame *folded)
{
    json_int_t frame_row = put_frame(output, frame), folded_row = put_frame(output, folded);
    json_array_append_new(output->nodes, json_pack("[I,I,I,I]", (json_int_t)parent, frame_row,
                                                   folded_row, put_line(output, frame)));
    return (long)json_array_size(output->nodes) - 1;
}

/* Stacks that are left out go under their last frame that is kept. Those with own code further in
 * have a remark of their own, since their time is not that frame's library calls. */
static long put_remark(struct output *output, long parent, bool hides_own_code)
{
    static const struct frame remarks[] = {
        {"[smaller stacks]", "", "", 0, 0, FRAME_MARKER},
        {"[smaller stacks of your code]", "", "", 0, 0, FRAME_MARKER, GAP_UNEXPLAINED}};
    const struct frame *remark = &remarks[hides_own_code];
    uint64_t key = 2 * (uint64_t)(parent + 1) + hides_own_code;
    if (!map_number(&output->remarks, key))
        map_set_number(&output->remarks, key,
                       (uintptr_t)put_node(output, parent, remark, remark) + 1);
    return (long)map_number(&output->remarks, key) - 1;
}

/* Gives where the stacks that end at each of the tree's nodes went, allocated. */
static long *put_nodes(json_t *stacks, const struct tree *tree)
{
    struct output output = {tree, json_list(stacks, "frames"), json_list(stacks, "lines"),
                            json_list(stacks, "nodes")};
    long *placed = allocate(tree->nodes.count, sizeof *placed);
    AUTO_FREE struct cut {
        long last_kept;
        bool hides_own_code;
    } *cuts = allocate(tree->nodes.count, sizeof *cuts);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = &tree->nodes.items[i];
        struct cut cut = node->parent == NO_ROW ? (struct cut){NO_ROW} : cuts[node->parent];
        if (node->is_kept) {
            placed[i] = put_node(&output, cut.last_kept, node->frame, node->folded);
            cut.last_kept = placed[i];
        } else {
            cut.hides_own_code |= node->folded && node->folded->is_own;
            if (node->ends_stacks)
                placed[i] = put_remark(&output, cut.last_kept, cut.hides_own_code);
        }
        cuts[i] = cut;
    }
    map_deinit(&output.positions);
    map_deinit(&output.remarks);
    return placed;
}

void stack_tree_put(json_t *stacks, enum stack_detail detail, const struct weights *const views[],
                    size_t view_count, long *node_of_stack[])
{
    struct tree tree = {detail};
    AUTO_FREE struct profile *folded = allocate(view_count, sizeof *folded);
    for (size_t view = 0; view < view_count; view++) {
        folded[view] = view_folded(&views[view]->profile);
        node_of_stack[view] = add_view(&tree, views[view], &folded[view]);
    }
    keep_largest(&tree);
    AUTO_FREE long *placed = put_nodes(stacks, &tree);
    for (size_t view = 0; view < view_count; view++) {
        long *nodes = node_of_stack[view];
        for (size_t stack = 0; stack < views[view]->seconds.count; stack++)
            if (nodes[stack] != NO_ROW)
                nodes[stack] = placed[nodes[stack]];
        profile_deinit(&folded[view]);
    }
    array_free(&tree.nodes);
    map_deinit(&tree.positions);
}

long stack_tree_add_remark(json_t *stacks, const char *remark)
{
    const struct frame frame = {remark, "", "", 0, 0, FRAME_MARKER, GAP_UNEXPLAINED};
    struct output output = {&(struct tree){0}, json_list(stacks, "frames"),
                            json_list(stacks, "lines"), json_list(stacks, "nodes")};
    long node = put_node(&output, NO_ROW, &frame, &frame);
    map_deinit(&output.positions);
    return node;
}
