/* Holds samples back, in their order, while names in their stacks are still loading.
 *
 * A stack that cannot be written yet gets a ticket, a number below NO_ROW, which serves as its row
 * from then on. */
#include "sampler/stacks/state.h"

static size_t ticket_index(long ticket)
{
    return (size_t)(NO_ROW - 1 - ticket);
}

long backlog_stack(struct stacks *stacks, struct named_stack stack)
{
    if (!stack.provisional)
        return shots_stack(&stacks->shots, stack);
    struct backlog *backlog = &stacks->backlog;
    size_t bytes = stack.count * sizeof *stack.frames;
    uint64_t key = hash_bytes(stack.frames, bytes);
    if (!map_number(&backlog->by_frames, key)) {
        stack.frames = memcpy(allocate(bytes, 1), stack.frames, bytes);
        *array_push(&backlog->tickets) = (struct ticket){stack, NO_ROW};
        map_set_number(&backlog->by_frames, key, backlog->tickets.count);
    }
    return NO_ROW - (long)map_number(&backlog->by_frames, key);
}

static bool try_to_write(struct stacks *stacks, struct shot shot)
{
    const struct backlog *backlog = &stacks->backlog;
    if (shot.stack < NO_ROW) {
        if (ticket_index(shot.stack) >= backlog->redeemed)
            return false;
        shot.stack = backlog->tickets.items[ticket_index(shot.stack)].row;
    }
    shots_write(&stacks->shots, &shot);
    return true;
}

void backlog_write(struct stacks *stacks, const struct shot *shot)
{
    if (stacks->backlog.held.count || !try_to_write(stacks, *shot))
        *array_push(&stacks->backlog.held) = *shot;
}

static bool redeem(struct stacks *stacks, struct ticket *ticket)
{
    struct named_stack named = stacks->interface->rename(stacks->unwinder, ticket->stack);
    if (named.provisional)
        return false;
    free((void *)ticket->stack.frames);
    *ticket = (struct ticket){.row = shots_stack(&stacks->shots, named)};
    return true;
}

bool backlog_release(struct stacks *stacks)
{
    struct backlog *backlog = &stacks->backlog;
    while (backlog->redeemed < backlog->tickets.count &&
           redeem(stacks, &backlog->tickets.items[backlog->redeemed]))
        backlog->redeemed++;
    while (backlog->written < backlog->held.count &&
           try_to_write(stacks, backlog->held.items[backlog->written]))
        backlog->written++;
    if (backlog->written == backlog->held.count)
        backlog->written = backlog->held.count = 0;
    return !backlog->held.count;
}
