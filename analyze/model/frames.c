#include "analyze/model/frames.h"

#include "proc/base/text.h"

char *frame_caption(const struct frame *frame)
{
    const char *inlined = frame->kind == FRAME_INLINED ? ", inlined" : "";
    if (frame->line > 0)
        return text_format("%s (%s:%d%s)", frame_name(frame),
                           frame_is_interpreted(frame) ? frame->module : text_basename(frame->file),
                           frame->line, inlined);
    if (frame->kind == FRAME_MARKER || text_after(frame->function, frame->module))
        return text_copy(frame_name(frame));
    return text_format("%s (%s%s)", frame_name(frame), frame->module, inlined);
}

uint64_t frame_name_key(const struct frame *frame)
{
    const uint64_t parts[] = {hash_bytes(frame_name(frame), strlen(frame_name(frame))),
                              hash_bytes(frame->module, strlen(frame->module)), frame->kind};
    return hash_bytes(parts, sizeof parts);
}

void path_drop_runtime_start(frame_path *path)
{
    while (path->count > 1 && frame_is_runtime_start(*array_last(path)))
        path->count--;
}
