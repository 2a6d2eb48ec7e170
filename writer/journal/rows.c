#include "writer/journal/rows.h"

#include <math.h>

#include "proc/base/map.h"
#include "proc/base/text.h"
#include "writer/series_info.h"
#include "writer/stack_sample.h"

struct completion {
    const struct replay *asked;
    double end_s;
    struct map open_waits;      /* by thread id */
    ARRAY(size_t) node_columns; /* by series; NODE_TIME for one that is not the node's */
    union cell node[NODE_COLUMNS];
};

static void pass_on(const struct completion *completion, enum table_id table, const union cell *row)
{
    if (completion->asked->tables & TABLE_BIT(table))
        completion->asked->visit(completion->asked->context, table, row);
}

static void follow_wait(struct completion *completion, enum table_id table, const union cell *row)
{
    struct stack_sample wait;
    if (!stack_sample_from_row(row, INT32_MAX, &wait) || !activity_is_wait(wait.activity))
        return;
    free(map_pointer(&completion->open_waits, (uint64_t)wait.tid));
    map_remove(&completion->open_waits, (uint64_t)wait.tid);
    if (table == TABLE_OPEN_WAITS)
        map_set_pointer(&completion->open_waits, (uint64_t)wait.tid,
                        memcpy(allocate(1, sizeof wait), &wait, sizeof wait));
}

static void end_open_waits(struct completion *completion)
{
    for (size_t i = 0; i < completion->open_waits.capacity; i++) {
        struct stack_sample *wait = completion->open_waits.slots[i].value.pointer;
        if (!wait)
            continue;
        double pace = fmin(1, wait->seconds / (wait->end_s - wait->start_s));
        if (completion->end_s > wait->end_s && pace > 0) {
            wait->seconds += pace * (completion->end_s - wait->end_s);
            wait->end_s = completion->end_s;
        }
        union cell row[STACK_SAMPLE_COLUMNS];
        stack_sample_to_row(wait, row);
        pass_on(completion, TABLE_STACK_SAMPLES, row);
    }
}

static size_t node_column_of(struct series_info info)
{
    for (size_t column = NODE_AVAILABLE; column < NODE_COLUMNS; column++) {
        struct series_info own = series_info_of_node(column);
        if (text_equal(info.source, own.source) && text_equal(info.name, own.name))
            return column;
    }
    return NODE_TIME;
}

static void end_node_row(struct completion *completion)
{
    if (!isnan(completion->node[NODE_TIME].number))
        pass_on(completion, TABLE_NODE, completion->node);
    schema_blank_row(TABLE_NODE, completion->node);
}

static void follow_series(struct completion *completion, const union cell *row)
{
    long series = row_number(row[SERIES_SAMPLE_SERIES], completion->node_columns.count);
    if (series == NO_ROW || completion->node_columns.items[series] == NODE_TIME)
        return;
    if (row[SERIES_SAMPLE_TIME].number != completion->node[NODE_TIME].number)
        end_node_row(completion);
    completion->node[NODE_TIME] = row[SERIES_SAMPLE_TIME];
    completion->node[completion->node_columns.items[series]] = row[SERIES_SAMPLE_VALUE];
}

static void take_row(void *context, enum table_id table, const union cell *row)
{
    struct completion *completion = context;
    if (table == TABLE_TREE)
        completion->end_s = row[TREE_TIME].number;
    else if (table == TABLE_OPEN_WAITS ||
             (table == TABLE_STACK_SAMPLES && completion->open_waits.count))
        follow_wait(completion, table, row);
    else if (table == TABLE_SERIES)
        *array_push(&completion->node_columns) = node_column_of(series_info_from_row(row));
    else if (table == TABLE_SERIES_SAMPLES)
        follow_series(completion, row);
    pass_on(completion, table, row);
}

struct error *journal_rows(struct replay *asked)
{
    struct completion completion = {.asked = asked};
    schema_blank_row(TABLE_NODE, completion.node);
    struct replay replay = {asked->descriptor, asked->limit, take_row, &completion, asked->tables};
    if (asked->tables & TABLE_BIT(TABLE_STACK_SAMPLES))
        replay.tables |= TABLE_BIT(TABLE_TREE) | TABLE_BIT(TABLE_OPEN_WAITS);
    if (asked->tables & TABLE_BIT(TABLE_NODE))
        replay.tables |= TABLE_BIT(TABLE_SERIES) | TABLE_BIT(TABLE_SERIES_SAMPLES);
    struct error *error = journal_replay(&replay);
    end_node_row(&completion);
    end_open_waits(&completion);
    asked->damaged = replay.damaged;
    asked->unread_bytes = replay.unread_bytes;
    map_free_values(&completion.open_waits);
    array_free(&completion.node_columns);
    return error;
}
