#include "sampler/stacks/naming_queue.h"

static size_t unnamed_index(long unnamed)
{
    return (size_t)(NO_ROW - 1 - unnamed);
}

long naming_queue_stack(struct naming_queue *queue, struct named_stack stack)
{
    if (!stack.provisional)
        return stack_rows_stack(queue->rows, stack);
    size_t bytes = stack.count * sizeof *stack.frames;
    uint64_t key = hash_bytes(stack.frames, bytes);
    if (!map_number(&queue->by_frames, key)) {
        stack.frames = memcpy(allocate(bytes, 1), stack.frames, bytes);
        *array_push(&queue->unnamed) = (struct unnamed_stack){stack, NO_ROW};
        map_set_number(&queue->by_frames, key, queue->unnamed.count);
    }
    return NO_ROW - (long)map_number(&queue->by_frames, key);
}

long naming_queue_row(const struct naming_queue *queue, long stack)
{
    return stack < NO_ROW ? queue->unnamed.items[unnamed_index(stack)].row : stack;
}

static bool try_to_write(struct naming_queue *queue, struct stack_sample sample)
{
    if (sample.stack < NO_ROW) {
        if (unnamed_index(sample.stack) >= queue->named)
            return false;
        sample.stack = queue->unnamed.items[unnamed_index(sample.stack)].row;
    }
    stack_rows_write(queue->rows, &sample);
    return true;
}

void naming_queue_write(struct naming_queue *queue, const struct stack_sample *sample)
{
    if (queue->held.count || !try_to_write(queue, *sample))
        *array_push(&queue->held) = *sample;
}

static bool try_to_name(struct naming_queue *queue, struct unnamed_stack *unnamed)
{
    struct named_stack named = queue->interface->rename(queue->unwinder, unnamed->stack);
    if (named.provisional)
        return false;
    free((void *)unnamed->stack.frames);
    *unnamed = (struct unnamed_stack){.row = stack_rows_stack(queue->rows, named)};
    return true;
}

bool naming_queue_release(struct naming_queue *queue)
{
    while (queue->named < queue->unnamed.count &&
           try_to_name(queue, &queue->unnamed.items[queue->named]))
        queue->named++;
    while (queue->written < queue->held.count &&
           try_to_write(queue, queue->held.items[queue->written]))
        queue->written++;
    if (queue->written == queue->held.count)
        queue->written = queue->held.count = 0;
    return !queue->held.count;
}
