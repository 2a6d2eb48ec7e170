#include "unwind/frames.h"

const struct frame *frames_intern(struct frame_pool *pool, struct frame frame)
{
    frame.function = names_keep(&pool->texts, frame.function);
    frame.module = names_keep(&pool->texts, frame.module);
    frame.file = names_keep(&pool->texts, frame.file ? frame.file : "");
    frame.path = names_keep(&pool->texts, frame.path ? frame.path : "");
    frame.qualified_name =
        names_keep(&pool->texts, frame.qualified_name ? frame.qualified_name : "");
    const uintptr_t parts[] = {(uintptr_t)frame.function,   (uintptr_t)frame.module,
                               (uintptr_t)frame.file,       (uintptr_t)frame.line,
                               (uintptr_t)frame.first_line, frame.kind,
                               (uintptr_t)frame.path,       (uintptr_t)frame.qualified_name};
    uint64_t key = hash_bytes(parts, sizeof parts);
    struct frame *kept = map_pointer(&pool->frames, key);
    if (!kept) {
        kept = allocate(1, sizeof *kept);
        *kept = frame;
        map_set_pointer(&pool->frames, key, kept);
    }
    return kept;
}

const struct frame *frames_marker(struct frame_pool *pool, const char *remark)
{
    return frames_intern(pool,
                         (struct frame){.function = remark, .module = "", .kind = FRAME_MARKER});
}
