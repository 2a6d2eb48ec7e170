#include "sampler/stacks/stack_rows.h"

static long frame_row(struct stack_rows *rows, const struct frame *frame)
{
    long row = (long)map_number(&rows->frame_rows, (uintptr_t)frame) - 1;
    if (row != NO_ROW)
        return row;
    union cell cells[FRAME_COLUMNS] = {
        [FRAME_FUNCTION] = {.text = frame->function},
        [FRAME_MODULE] = {.text = frame->module},
        [FRAME_FILE] = {.text = frame->file},
        [FRAME_LINE] = {frame->line},
        [FRAME_FIRST_LINE] = {frame->first_line},
        [FRAME_KIND] = {frame->kind},
        [FRAME_GAP] = {frame->gap},
        [FRAME_GAP_ROLE] = {.text = frame->gap_role ? frame->gap_role : ""},
    };
    row = recorder_add(rows->recorder, TABLE_FRAMES, cells);
    map_set_number(&rows->frame_rows, (uintptr_t)frame, (uintptr_t)row + 1);
    return row;
}

long stack_rows_stack(struct stack_rows *rows, struct named_stack stack)
{
    long parent = NO_ROW;
    for (size_t i = stack.count; i-- > 0;) {
        long frame = frame_row(rows, stack.frames[i]);
        uint64_t key = (uint64_t)(parent + 1) << 32 | (uint64_t)frame;
        long row = (long)map_number(&rows->stack_rows, key) - 1;
        if (row == NO_ROW) {
            union cell cells[STACK_COLUMNS] = {
                [STACK_PARENT] = {(double)parent}, [STACK_FRAME] = {(double)frame}};
            row = recorder_add(rows->recorder, TABLE_STACKS, cells);
            map_set_number(&rows->stack_rows, key, (uintptr_t)row + 1);
        }
        parent = row;
    }
    return parent;
}

long stack_rows_file(struct stack_rows *rows, const struct secrets *secrets, const char *path)
{
    enum { FILE_LIMIT = 65536 };
    size_t row;
    if (names_find(&rows->files, path, &row))
        return (long)row;
    if (rows->files.texts.count == FILE_LIMIT)
        return NO_ROW;
    AUTO_FREE char *safe = redact_text(secrets, path);
    names_intern(&rows->files, path);
    return recorder_add(rows->recorder, TABLE_FILES, &(union cell){.text = safe});
}

void stack_rows_write(struct stack_rows *rows, const struct stack_sample *sample)
{
    union cell cells[STACK_SAMPLE_COLUMNS];
    stack_sample_to_row(sample, cells);
    recorder_add(rows->recorder, stack_sample_table(sample), cells);
}
