#include "sampler/stacks/stack_rows.h"

#include "proc/base/text.h"
#include "proc/stack_gap.h"
#include "proc/task_frame.h"

/* A task's name is the job's data. */
static char *redact_task(const struct stack_rows *rows, const struct frame *frame)
{
    AUTO_FREE char *name = task_frame_name(frame->function);
    AUTO_FREE char *safe = redact_text(rows->secrets, name);
    return task_frame_remark(safe);
}

static long write_frame(struct stack_rows *rows, const struct frame *frame, long replaced)
{
    AUTO_FREE char *task = frame_is_task(frame) ? redact_task(rows, frame) : NULL;
    union cell cells[FRAME_COLUMNS] = {
        [FRAME_FUNCTION] = {.text = task ? task : frame->function},
        [FRAME_MODULE] = {.text = frame->module},
        [FRAME_FILE] = {.text = frame->file},
        [FRAME_LINE] = {frame->line},
        [FRAME_FIRST_LINE] = {frame->first_line},
        [FRAME_KIND] = {frame->kind},
        [FRAME_GAP] = {frame->gap},
        [FRAME_GAP_ROLE] = {.text = frame->gap_role ? frame->gap_role : ""},
        [FRAME_PATH] = {.text = frame->path ? frame->path : ""},
        [FRAME_REPLACES] = {(double)replaced},
    };
    long row = recorder_add(rows->recorder, TABLE_FRAMES, cells);
    union cell method[METHOD_COLUMNS] = {
        [METHOD_FRAME] = {(double)row}, [METHOD_QUALIFIED_NAME] = {.text = frame_name(frame)}};
    if (row != NO_ROW && !text_equal(frame_name(frame), frame->function))
        recorder_add(rows->recorder, TABLE_METHODS, method);
    rows->lacks_classes |=
        frame->kind == FRAME_PYTHON && !(frame->qualified_name && *frame->qualified_name);
    return row;
}

static long write_stack(struct stack_rows *rows, long parent, long frame)
{
    union cell cells[STACK_COLUMNS] = {
        [STACK_PARENT] = {(double)parent}, [STACK_FRAME] = {(double)frame}};
    return recorder_add(rows->recorder, TABLE_STACKS, cells);
}

/* NO_ROW if there is none. */
static long known_row(const struct map *map, uint64_t key)
{
    return (long)map_number(map, key) - 1;
}

static long remember_row(struct map *map, uint64_t key, long row)
{
    map_set_number(map, key, (uintptr_t)row + 1);
    return row;
}

static long frame_row(struct stack_rows *rows, const struct frame *frame)
{
    long row = known_row(&rows->frame_rows, (uintptr_t)frame);
    if (row != NO_ROW)
        return row;
    return remember_row(&rows->frame_rows, (uintptr_t)frame, write_frame(rows, frame, NO_ROW));
}

void stack_rows_rename(struct stack_rows *rows, const struct frame *frame)
{
    long row = known_row(&rows->frame_rows, (uintptr_t)frame);
    if (row != NO_ROW)
        write_frame(rows, frame, row);
}

static long stack_beneath(struct stack_rows *rows, long parent, struct named_stack stack)
{
    for (size_t i = stack.count; i-- > 0;) {
        long frame = frame_row(rows, stack.frames[i]);
        uint64_t key = (uint64_t)(parent + 1) << 32 | (uint64_t)frame;
        long row = known_row(&rows->stack_rows, key);
        if (row == NO_ROW) {
            row = remember_row(&rows->stack_rows, key, write_stack(rows, parent, frame));
            workers_note_stack(&rows->workers, parent, stack.frames[i]);
        }
        parent = row;
    }
    return parent;
}

long stack_rows_stack(struct stack_rows *rows, struct named_stack stack)
{
    return stack_beneath(rows, NO_ROW, stack);
}

static long marker_row(struct stack_rows *rows, const char *remark, enum stack_gap gap,
                       const char *role)
{
    uint64_t key = hash_bytes(remark, strlen(remark));
    long row = known_row(&rows->marker_rows, key);
    if (row != NO_ROW)
        return row;
    struct frame frame = {.function = remark,
                          .module = "",
                          .file = "",
                          .kind = FRAME_MARKER,
                          .gap = gap,
                          .gap_role = role};
    row = write_stack(rows, NO_ROW, write_frame(rows, &frame, NO_ROW));
    workers_note_stack(&rows->workers, NO_ROW, NULL);
    return remember_row(&rows->marker_rows, key, row);
}

long stack_rows_marker(struct stack_rows *rows, const char *remark)
{
    return marker_row(rows, remark, GAP_NONE, NULL);
}

long stack_rows_gap(struct stack_rows *rows, enum stack_gap gap, const char *role)
{
    AUTO_FREE char *remark = stack_gap_remark(gap, role);
    return marker_row(rows, remark, gap, role);
}

long stack_rows_counted_file(struct stack_rows *rows, const struct secrets *secrets,
                             const char *path)
{
    size_t row;
    if (names_find(&rows->files, path, &row))
        return (long)row;
    AUTO_FREE char *safe = redact_text(secrets, path);
    names_intern(&rows->files, path);
    const char *type = mounts_type_of(&rows->mounts, path);
    union cell cells[FILE_COLUMNS] = {
        [FILE_PATH] = {.text = safe}, [FILE_SYSTEM] = {.text = type ? type : ""}};
    return recorder_add(rows->recorder, TABLE_FILES, cells);
}

long stack_rows_file(struct stack_rows *rows, const struct secrets *secrets, const char *path)
{
    enum { FILE_LIMIT = 65536 };
    size_t row;
    if (rows->files.texts.count >= FILE_LIMIT && !names_find(&rows->files, path, &row))
        return NO_ROW;
    return stack_rows_counted_file(rows, secrets, path);
}

static long with_workers_caller(struct stack_rows *rows, const struct stack_sample *sample)
{
    static const struct frame marker = {"[worker thread]", "", "", .kind = FRAME_MARKER};
    worker_frames frames = {0};
    long caller = workers_find_caller(&rows->workers, sample->process, sample->stack, &frames);
    if (caller == NO_ROW)
        return sample->stack;
    *array_push(&frames) = &marker;
    long stack = stack_beneath(rows, caller, (struct named_stack){frames.items, frames.count});
    array_free(&frames);
    return stack;
}

void stack_rows_write(struct stack_rows *rows, const struct stack_sample *sample)
{
    union cell cells[STACK_SAMPLE_COLUMNS];
    struct stack_sample placed = *sample;
    if (sample->activity == ACTIVITY_CPU)
        placed.stack = with_workers_caller(rows, sample);
    stack_sample_to_row(&placed, cells);
    recorder_add(rows->recorder, stack_sample_table(sample), cells);
}
