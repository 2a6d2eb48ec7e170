/* Turns rows into a journal's bytes, in memory. */
#pragma once

#include "proc/base/buffer.h"
#include "writer/schema.h"

/* Zeroed, it is ready for use. */
struct journal_encoder {
    struct buffer block; /* the one being filled */
    bool described[TABLE_COUNT];
    double previous[TABLE_COUNT][COLUMN_LIMIT];
};

/* Appends what a journal starts with. */
void journal_add_header(struct buffer *out);
void journal_add_row(struct journal_encoder *encoder, enum table_id table, const union cell *row);
void journal_add_description(struct journal_encoder *encoder, const char *json);
/* The block must be empty, and be ended next. */
void journal_add_checkpoint(struct journal_encoder *encoder, const char *json);
/* Appends the block, if it holds anything, and starts another. */
void journal_end_block(struct journal_encoder *encoder, struct buffer *out);
void journal_encoder_deinit(struct journal_encoder *encoder);
