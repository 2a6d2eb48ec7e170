/* Writing a journal. Rows gather in memory until a flush, which is one write and takes no lock. */
#pragma once

#include "proc/base/buffer.h"
#include "writer/schema.h"

struct journal {
    int descriptor;
    int header_failure; /* errno, or 0 */
    struct buffer pending;
    bool described[TABLE_COUNT];
    double previous[TABLE_COUNT][COLUMN_LIMIT];
};

/* Fails with EEXIST rather than replace a file. */
MUST_CHECK struct error *journal_create(struct journal *journal, const char *path);
void journal_add_row(struct journal *journal, enum table_id table, const union cell *row);
/* A later summary replaces an earlier one. */
void journal_add_summary(struct journal *journal, const char *json);
/* After a failure the blocks before it still read, and the journal must not be added to. */
MUST_CHECK struct error *journal_flush(struct journal *journal);
void journal_close(struct journal *journal);
