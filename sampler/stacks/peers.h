/* Who is at the other end of the pipe or socket that a thread waits for. */
#pragma once

#include "proc/call.h"
#include "sampler/processes/tree.h"

/* Zeroed at first. It lasts as long as the run. */
struct peers {
    ARRAY(enum peer_kind) kinds; /* by row */
    struct names written;
    struct map by_end;   /* of a pipe or socket in one process: its row plus two */
    struct map by_stack; /* the row last found, plus two */
    double spent_s;
};

/* The row in the table of peers, or NO_ROW if the call waits for none, or for unknown ones.
 * Searches have a budget; past it, a wait gets the peer that was last found for its stack.
 * `is_alone`: the process has no other thread, and no child. */
long peers_find(struct peers *peers, struct tree *tree, struct task_id task,
                const struct blocked_call *call, long stack, bool is_alone);
