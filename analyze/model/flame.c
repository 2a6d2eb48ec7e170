#include "analyze/model/flame.h"

static long child_of(struct flame *flame, long parent, const struct frame *frame)
{
    /* By text, since the two sides keep theirs apart. */
    const uint64_t parts[] = {(uint64_t)parent,
                              hash_bytes(frame->function, strlen(frame->function)),
                              hash_bytes(frame->module, strlen(frame->module)), frame->kind};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (!map_number(&flame->index, key)) {
        *array_push(&flame->nodes) = (struct flame_node){parent, frame};
        map_set_number(&flame->index, key, flame->nodes.count);
    }
    return (long)map_number(&flame->index, key) - 1;
}

void flame_add(struct flame *flame, int side, const struct weights *weights, bool with_interpreter,
               long *node_of_stack)
{
    frame_path path = {0};
    for (size_t stack = 0; stack < weights->seconds.count; stack++) {
        double seconds = weights->seconds.items[stack];
        long node = NO_ROW;
        if (!(seconds > 0))
            continue;
        profile_path(&weights->profile, (long)stack, with_interpreter, &path);
        path_drop_runtime_start(&path);
        for (size_t depth = path.count; depth-- > 0;) {
            node = child_of(flame, node, path.items[depth]);
            flame->nodes.items[node].total_s[side] += seconds;
        }
        flame->total_s[side] += seconds;
        if (node_of_stack)
            node_of_stack[stack] = node;
    }
    array_free(&path);
}

void flame_deinit(struct flame *flame)
{
    array_free(&flame->nodes);
    map_deinit(&flame->index);
}
