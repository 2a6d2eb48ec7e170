/* Reading a journal, which may still be growing or may end anywhere. */
#pragma once

#include <sys/types.h>

#include "writer/schema.h"

struct replay {
    int descriptor;
    off_t limit; /* read no further, so that every pass sees the same rows */
    row_visitor *visit;
    void *context;
    table_set tables;
    /* Results. */
    bool damaged;       /* a block was bad, rather than only cut short */
    off_t unread_bytes; /* at the end */
};

bool journal_recognise(int descriptor);
/* Visits the rows of every whole block, in the order written. Columns and tables are matched by
 * name: those that this release does not know are skipped, and missing ones are blank. */
MUST_CHECK struct error *journal_replay(struct replay *replay);
/* Gives the run's description as JSON, allocated. Format 1 rewrote it as the run went on, and the
 * last is given. If the first block is not whole yet, the error's code is ENODATA. */
MUST_CHECK struct error *journal_description(int descriptor, off_t limit, char **json);
/* The JSON of the last checkpoint, allocated; NULL if there is none near the end. */
char *journal_last_checkpoint(int descriptor, off_t limit);
