/* Who is at the other end of the pipe or socket that a thread waits for. */
#pragma once

#include "proc/call.h"
#include "sampler/processes/tree.h"
#include "writer/stack_sample.h"

/* Zeroed at first. It lasts as long as the run. */
struct peers {
    ARRAY(enum peer_kind) kinds; /* by row */
    struct names written;
    struct map by_end;   /* of a pipe or socket in one process: its row plus two */
    struct map by_stack; /* the row last found, plus two */
    uint64_t programs;   /* that `by_end` holds for */
    double noted_s, spent_s;
};

/* One wait. Zero `sought_among` when it begins. */
struct peer_query {
    struct blocked_call call;
    uint64_t sought_among; /* stands for the job's programs at the last search */
};

/* Sets the wait's peer: NO_ROW if it has none that is known. It is sought again when the job's
 * programs change. Searches have a budget; past it, a wait gets the peer that was last found for
 * its stack. `is_alone`: the process has no other thread, and no child. */
void peers_find(struct peers *peers, struct tree *tree, pid_t pid, bool is_alone,
                struct peer_query *query, struct stack_sample *wait);
