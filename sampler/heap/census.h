/* Keeps up to date what is known of one process's anonymous pages: those of its blocks and static
 * arrays, and a survey of the rest. It reads no more than it must to explain the kernel's total. */
#pragma once

#include "sampler/heap/statics.h"
#include "sampler/heap/survey.h"
#include "sampler/processes/tree_state.h"

/* Zeroed, it knows nothing. */
struct census {
    struct statics statics;
    struct survey survey;
    double read_s, previous_read_s, surveyed_s, doubted_s;
    double surveyed_clock_s; /* the process's CPU time then */
    double surveyed_bytes;   /* and its memory */
    double outside_bytes;    /* of the kernel's total, outside all extents, at the last survey */
    double hopeless_bytes;   /* that even a thorough count did not find */
    double swap_bytes, others_bytes; /* the latter is the part of its RSS that is others' share */
    unsigned family_size;            /* the processes that may share its pages, at the last look */
};

enum census_result {
    CENSUS_TAKEN,
    CENSUS_OVERTAKEN, /* the process has let go of memory since the tick: the old readings stand */
    CENSUS_REFUSED,
};

/* `ledger` is NULL for a process with no agent. */
enum census_result census_take(struct census *census, struct tree *tree, struct process *process,
                               struct ledger *ledger, struct naming_queue *queue);
/* Replaces `out` by the ledger's extents and the static ones. */
void census_list(struct census *census, struct ledger *ledger, extent_list *out);
void census_deinit(struct census *census);
