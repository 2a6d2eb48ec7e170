#include "sampler/heap/origins.h"

#include "writer/heap_sample.h"

enum { COPIED_LIMIT_BYTES = 4 << 20 };

static void drop_copy(struct origin *origin)
{
    struct origins *origins = origin->owner;
    struct origin *last = origins->copies.items[--origins->copies.count];
    origins->copies.items[origin->position] = last;
    last->position = origin->position;
    origins->copied_bytes -= origin->record->length;
    free(origin->record);
    origin->record = NULL;
}

long origin_stack(struct origin *origin)
{
    if (!origin->record)
        return origin->stack;
    struct naming_queue *queue = origin->owner->naming_queue;
    struct cursor in = record_payload(origin->record);
    cursor_take(&in, sizeof(struct heap_block));
    struct named_stack stack =
        running_name_earlier(origin->owner->running, origin->program, origin->record, in);
    origin->stack = stack.count && !stack.is_lost
                        ? naming_queue_stack(queue, stack)
                        : stack_rows_marker(queue->rows, heap_kind_marker(HEAP_ALLOCATED));
    drop_copy(origin);
    return origin->stack;
}

void origins_unwind(struct origins *origins, const struct agent_program *program)
{
    for (size_t i = origins->copies.count; i-- > 0;)
        if (origins->copies.items[i]->program == program)
            origin_stack(origins->copies.items[i]);
}

struct origin *origin_from_stack(long stack)
{
    struct origin *origin = allocate(1, sizeof *origin);
    *origin = (struct origin){.references = 1, .stack = stack};
    return origin;
}

struct origin *origin_from_record(struct origins *origins, struct agent_program *program,
                                  const struct record *record)
{
    running_note(origins->running, program, record);
    while (origins->copies.count && origins->copied_bytes > COPIED_LIMIT_BYTES)
        origin_stack(origins->copies.items[0]);
    struct origin *origin = origin_from_stack(NO_ROW);
    origin->record = memcpy(allocate(record->length, 1), record, record->length);
    origin->program = program;
    origin->owner = origins;
    origin->position = origins->copies.count;
    *array_push(&origins->copies) = origin;
    origins->copied_bytes += record->length;
    return origin;
}

struct origin *origin_keep(struct origin *origin)
{
    origin->references++;
    return origin;
}

void origin_release(struct origin *origin)
{
    if (!origin || --origin->references)
        return;
    if (origin->record)
        drop_copy(origin);
    free(origin);
}
