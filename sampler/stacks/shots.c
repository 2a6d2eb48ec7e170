#include "sampler/stacks/shots.h"

static long frame_row(struct shots *shots, const struct frame *frame)
{
    long row = (long)map_number(&shots->frame_rows, (uintptr_t)frame) - 1;
    if (row != NO_ROW)
        return row;
    union cell cells[FRAME_COLUMNS] = {
        [FRAME_FUNCTION] = {.text = frame->function}, [FRAME_MODULE] = {.text = frame->module},
        [FRAME_FILE] = {.text = frame->file},         [FRAME_LINE] = {frame->line},
        [FRAME_FIRST_LINE] = {frame->first_line},     [FRAME_KIND] = {frame->kind},
    };
    row = recorder_add(shots->recorder, TABLE_FRAMES, cells);
    map_set_number(&shots->frame_rows, (uintptr_t)frame, (uintptr_t)row + 1);
    return row;
}

long shots_stack(struct shots *shots, struct named_stack stack)
{
    long parent = NO_ROW;
    for (size_t i = stack.count; i-- > 0;) {
        long frame = frame_row(shots, stack.frames[i]);
        uint64_t key = (uint64_t)(parent + 1) << 32 | (uint64_t)frame;
        long row = (long)map_number(&shots->stack_rows, key) - 1;
        if (row == NO_ROW) {
            union cell cells[STACK_COLUMNS] = {
                [STACK_PARENT] = {(double)parent}, [STACK_FRAME] = {(double)frame}};
            row = recorder_add(shots->recorder, TABLE_STACKS, cells);
            map_set_number(&shots->stack_rows, key, (uintptr_t)row + 1);
        }
        parent = row;
    }
    return parent;
}

long shots_file(struct shots *shots, const struct secrets *secrets, const char *path)
{
    enum { FILE_LIMIT = 65536 };
    size_t row;
    if (names_find(&shots->files, path, &row))
        return (long)row;
    if (shots->files.texts.count == FILE_LIMIT)
        return NO_ROW;
    AUTO_FREE char *safe = redact_text(secrets, path);
    names_intern(&shots->files, path);
    return recorder_add(shots->recorder, TABLE_FILES, &(union cell){.text = safe});
}

void shots_write(struct shots *shots, const struct shot *shot)
{
    union cell cells[SHOT_COLUMNS] = {
        [SHOT_TIME] = {shot->end_s},        [SHOT_START] = {shot->start_s},
        [SHOT_SECONDS] = {shot->seconds},   [SHOT_PROCESS] = {(double)shot->process},
        [SHOT_TID] = {shot->tid},           [SHOT_STACK] = {(double)shot->stack},
        [SHOT_ACTIVITY] = {shot->activity}, [SHOT_FILE] = {(double)shot->file},
        [SHOT_FLAGS] = {shot->flags},
    };
    recorder_add(shots->recorder, TABLE_STACK_SAMPLES, cells);
}
