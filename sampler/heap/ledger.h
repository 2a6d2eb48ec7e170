/* The blocks that one program holds, of those that its agent follows. Any sequence of calls is
 * safe, since the records that lead to them may be lost or overwritten. */
#pragma once

#include "sampler/heap/extent.h"

/* Zeroed, it is empty. */
struct ledger {
    extent_array mallocs;
    struct map by_address; /* to a position in `mallocs`, plus one */
    /* Highest first, which is how the kernel usually gives them out. So that a change seldom moves
     * the rest, some places are vacant: they have no block, and no length. */
    extent_array mappings;
    size_t vacancies;
    /* Where malloc has been seen to place blocks: one address for each stretch of a few MiB. */
    struct map malloc_places;
    struct map sites; /* the agent's numbers for stacks, to origins */

    double allocated_bytes;
    double freed_bytes; /* that had been seen resident; the caller resets it */
    /* The moment since the last tick when the most was allocated, and what has gone since
     * of what was held then. */
    double high_bytes;
    uint64_t high_sequence;
    extent_array departed;
    /* Of the newest block: now, at the last tick, and at the one before. */
    uint64_t sequence, tick_sequence, old_sequence;

    unsigned *family;   /* how many ledgers descend by forks from the same one; NULL for 1 */
    bool has_forked;    /* or is a fork; the caller resets it */
    bool is_incomplete; /* some of the allocator's blocks are not here */
    bool is_closed;     /* their ends are no longer told */
    bool is_final;      /* its program is ending, and ticks no longer age its blocks */
};

/* False if there are too many already. */
bool ledger_begin(struct ledger *ledger, uint64_t start, uint64_t end, struct block block);
void ledger_free(struct ledger *ledger, uint64_t address, uint64_t sequence);
void ledger_unmap(struct ledger *ledger, uint64_t start, uint64_t end, uint64_t sequence);
/* Drops blocks that a later one overlaps, whose ends must have been lost. */
void ledger_drop_overlapped(struct ledger *ledger);
/* Appends every extent. The list lasts until the ledger changes. */
void ledger_list(struct ledger *ledger, extent_list *out);
void extent_list_sort(extent_list *list);
void ledger_end_tick(struct ledger *ledger);
/* `child` must be empty. */
void ledger_fork(struct ledger *child, struct ledger *parent);
/* Leaves it empty. */
void ledger_deinit(struct ledger *ledger);

static inline unsigned ledger_family_size(const struct ledger *ledger)
{
    return ledger->family ? *ledger->family : 1;
}
