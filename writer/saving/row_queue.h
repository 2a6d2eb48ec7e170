/* The bounded way from the recorder to the flusher. Rows are encoded into blocks, and while too
 * many bytes are waiting for the store, the samples that nothing else refers to are left out. One
 * thread at a time may use it. */
#pragma once

#include "proc/base/map.h"
#include "writer/journal/encoder.h"
#include "writer/saving/flusher.h"

enum { QUEUE_LIMIT_BYTES = 32 << 20 };

struct row_queue {
    struct flusher *flusher;
    size_t limit_bytes;
    struct journal_encoder encoder;
    struct buffer blocks; /* whole, and not handed over yet */
    size_t waiting_bytes, total_bytes;
    struct map open_waits; /* the threads that have one */
    bool has_overflowed;   /* even the rows that must not be left out were too many; none follow */
};

void row_queue_init(struct row_queue *queue, struct flusher *flusher, const json_t *description);
/* False if the row was left out. */
bool row_queue_add(struct row_queue *queue, enum table_id table, const union cell *row);
/* Adds a row even if the queue is full. */
void row_queue_insist(struct row_queue *queue, enum table_id table, const union cell *row);
void row_queue_add_checkpoint(struct row_queue *queue, const json_t *summary);
/* Hands everything over to the flusher. */
void row_queue_flush(struct row_queue *queue);
void row_queue_deinit(struct row_queue *queue);
