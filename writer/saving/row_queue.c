#include "writer/saving/row_queue.h"

#include "proc/activity.h"

void row_queue_init(struct row_queue *queue, struct flusher *flusher, const json_t *description)
{
    *queue = (struct row_queue){.flusher = flusher, .limit_bytes = QUEUE_LIMIT_BYTES};
    AUTO_FREE char *json = json_to_text(description, false);
    journal_add_header(&queue->blocks);
    journal_add_description(&queue->encoder, json);
}

void row_queue_deinit(struct row_queue *queue)
{
    journal_encoder_deinit(&queue->encoder);
    buffer_deinit(&queue->blocks);
    map_deinit(&queue->open_waits);
}

static uint64_t thread_of(const union cell *stack_sample)
{
    return (uint64_t)cell_integer(stack_sample[STACK_SAMPLE_TID]);
}

static bool ends_open_wait(const struct row_queue *queue, enum table_id table,
                           const union cell *row)
{
    return table == TABLE_STACK_SAMPLES &&
           activity_is_wait(cell_integer(row[STACK_SAMPLE_ACTIVITY])) &&
           map_number(&queue->open_waits, thread_of(row));
}

/* Whether the journal's other rows stay true without this one. */
static bool may_leave_out(const struct row_queue *queue, enum table_id table, const union cell *row)
{
    switch (table) {
    case TABLE_TREE:
    case TABLE_THREADS:
    case TABLE_SPANS:
    case TABLE_SERIES_SAMPLES:
    case TABLE_TASK_WAITS:
    case TABLE_OPEN_WAITS:
        return true;
    case TABLE_PROCESS_SAMPLES:
        return row[SAMPLE_FATE].number == FATE_ALIVE;
    case TABLE_STACK_SAMPLES:
        return !ends_open_wait(queue, table, row);
    default:
        return false;
    }
}

void row_queue_insist(struct row_queue *queue, enum table_id table, const union cell *row)
{
    if (queue->has_overflowed)
        return;
    if (table == TABLE_OPEN_WAITS)
        map_set_number(&queue->open_waits, thread_of(row), 1);
    else if (ends_open_wait(queue, table, row))
        map_remove(&queue->open_waits, thread_of(row));
    journal_add_row(&queue->encoder, table, row);
}

bool row_queue_add(struct row_queue *queue, enum table_id table, const union cell *row)
{
    queue->has_overflowed |= queue->waiting_bytes > 2 * queue->limit_bytes;
    if (queue->waiting_bytes > queue->limit_bytes && may_leave_out(queue, table, row))
        return false;
    row_queue_insist(queue, table, row);
    return !queue->has_overflowed;
}

void row_queue_add_checkpoint(struct row_queue *queue, const json_t *summary)
{
    if (queue->has_overflowed)
        return;
    AUTO_FREE char *json = json_to_text(summary, false);
    journal_end_block(&queue->encoder, &queue->blocks);
    journal_add_checkpoint(&queue->encoder, json);
    journal_end_block(&queue->encoder, &queue->blocks);
}

void row_queue_flush(struct row_queue *queue)
{
    journal_end_block(&queue->encoder, &queue->blocks);
    queue->total_bytes += queue->blocks.length;
    queue->waiting_bytes = flusher_submit(queue->flusher, &queue->blocks);
    buffer_truncate(&queue->blocks, 0);
}
