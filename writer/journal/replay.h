/* Reading a journal, which may still be growing or may end anywhere. */
#pragma once

#include <sys/types.h>

#include "writer/schema.h"

struct replay {
    int descriptor;
    off_t limit;        /* read no further, so that every pass sees the same rows */
    row_visitor *visit; /* may be NULL */
    void *context;
    unsigned tables; /* a bit for each table to visit */
    /* Results. */
    char *summary; /* the last one, allocated; NULL if there is none */
    bool damaged;  /* a bad block came before the end of the file */
};

bool journal_recognise(int descriptor);
/* Visits the rows of every whole block, in the order written. Columns and tables are matched by
 * name: those that this release does not know are skipped, and missing ones are blank. */
MUST_CHECK struct error *journal_replay(struct replay *replay);
