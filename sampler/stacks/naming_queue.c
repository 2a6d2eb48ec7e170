/* Holds samples back, in their order, while names in their stacks are still loading.
 *
 * A stack that cannot be written yet gets a number below NO_ROW, which serves as its row
 * from then on. */
#include "sampler/stacks/state.h"

static size_t unnamed_index(long unnamed)
{
    return (size_t)(NO_ROW - 1 - unnamed);
}

long naming_queue_stack(struct stacks *stacks, struct named_stack stack)
{
    if (!stack.provisional)
        return stack_rows_stack(&stacks->rows, stack);
    struct naming_queue *naming_queue = &stacks->naming_queue;
    size_t bytes = stack.count * sizeof *stack.frames;
    uint64_t key = hash_bytes(stack.frames, bytes);
    if (!map_number(&naming_queue->by_frames, key)) {
        stack.frames = memcpy(allocate(bytes, 1), stack.frames, bytes);
        *array_push(&naming_queue->unnamed) = (struct unnamed_stack){stack, NO_ROW};
        map_set_number(&naming_queue->by_frames, key, naming_queue->unnamed.count);
    }
    return NO_ROW - (long)map_number(&naming_queue->by_frames, key);
}

static bool try_to_write(struct stacks *stacks, struct stack_sample sample)
{
    const struct naming_queue *naming_queue = &stacks->naming_queue;
    if (sample.stack < NO_ROW) {
        if (unnamed_index(sample.stack) >= naming_queue->named)
            return false;
        sample.stack = naming_queue->unnamed.items[unnamed_index(sample.stack)].row;
    }
    stack_rows_write(&stacks->rows, &sample);
    return true;
}

void naming_queue_write(struct stacks *stacks, const struct stack_sample *sample)
{
    if (stacks->naming_queue.held.count || !try_to_write(stacks, *sample))
        *array_push(&stacks->naming_queue.held) = *sample;
}

static bool try_to_name(struct stacks *stacks, struct unnamed_stack *unnamed)
{
    struct named_stack named = stacks->interface->rename(stacks->unwinder, unnamed->stack);
    if (named.provisional)
        return false;
    free((void *)unnamed->stack.frames);
    *unnamed = (struct unnamed_stack){.row = stack_rows_stack(&stacks->rows, named)};
    return true;
}

bool naming_queue_release(struct stacks *stacks)
{
    struct naming_queue *naming_queue = &stacks->naming_queue;
    while (naming_queue->named < naming_queue->unnamed.count &&
           try_to_name(stacks, &naming_queue->unnamed.items[naming_queue->named]))
        naming_queue->named++;
    while (naming_queue->written < naming_queue->held.count &&
           try_to_write(stacks, naming_queue->held.items[naming_queue->written]))
        naming_queue->written++;
    if (naming_queue->written == naming_queue->held.count)
        naming_queue->written = naming_queue->held.count = 0;
    return !naming_queue->held.count;
}
