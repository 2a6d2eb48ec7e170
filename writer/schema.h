/* What a recording holds: tables of rows, whose cells are numbers (NAN is unknown) or text.
 * A column that refers to another table holds a row number there, counted from 0, or NO_ROW. */
#pragma once

#include <stdint.h>

#include "proc/file_use.h"
#include "proc/metrics.h"

enum { FORMAT_VERSION = 2, NO_ROW = -1, COLUMN_LIMIT = 48, TEXT_CELL_LIMIT = 4096 };

/* A table comes after those that it refers to. */
enum table_id {
    TABLE_TREE,
    TABLE_NODE,
    TABLE_PROCESSES,
    TABLE_PROCESS_SAMPLES,
    TABLE_THREADS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_FILES,
    TABLE_PEERS,
    TABLE_STACK_SAMPLES,
    TABLE_LABELS,
    TABLE_SPANS,
    TABLE_VALUES,
    TABLE_SERIES,
    TABLE_SERIES_SAMPLES,
    TABLE_SOURCE_LINES,
    TABLE_METHODS,
    TABLE_FILE_SAMPLES,
    TABLE_HEAP_SAMPLES,
    TABLE_TASK_WAITS, /* with the columns of stack samples */
    TABLE_GPU_HOLDINGS,
    /* These are only in journals. A finished file's summary and stack samples say all that they do.
     */
    TABLE_OPEN_WAITS,
    TABLE_FACTS,
    TABLE_WARNINGS,
    TABLE_KILLS,
    TABLE_GPUS,
    TABLE_TIMERS,
    TABLE_SOFTWARE,
    TABLE_COUNT,

    STORED_TABLE_COUNT = TABLE_OPEN_WAITS,
};

typedef unsigned table_set;
#define TABLE_BIT(id) ((table_set)1 << (id))
#define ALL_TABLES (~(table_set)0)

/* The two tables of samples begin with every sampled metric, indexed by `enum metric`. */
enum {
    TREE_TIME = SERIES_COUNT,
    TREE_PROCESSES,
    TREE_PSS_AGE,
    TREE_IO_WAIT,
    TREE_TCP_RATE,
    TREE_UNCOUNTED_STREAMS,
    TREE_GPU_LEAST,
    TREE_GPU_MOST,
    TREE_COLUMNS
};
enum { SAMPLE_TIME = SERIES_COUNT, SAMPLE_PROCESS, SAMPLE_UNSEEN_CPU, SAMPLE_FATE, SAMPLE_COLUMNS };
enum { NODE_TIME, NODE_AVAILABLE, NODE_BUSY, NODE_IO_WAIT, NODE_STOLEN, NODE_LOAD, NODE_COLUMNS };
enum {
    PROCESS_PID,
    PROCESS_PARENT,
    PROCESS_PREVIOUS,
    PROCESS_START,
    PROCESS_FORKED,
    PROCESS_NAME,
    PROCESS_ROLE,
    PROCESS_COMMAND,
    PROCESS_COLUMNS
};
enum {
    THREAD_TIME,
    THREAD_PROCESS,
    THREAD_TID,
    THREAD_NAME,
    THREAD_CPU,
    THREAD_WAKEUPS,
    THREAD_RUNQUEUE_WAIT,
    THREAD_ALLOWED_CORES,
    THREAD_FIRST_CORE,
    THREAD_COLUMNS
};
enum {
    FRAME_FUNCTION,
    FRAME_MODULE,
    FRAME_FILE,
    FRAME_LINE,
    FRAME_FIRST_LINE,
    FRAME_KIND,
    FRAME_GAP,
    FRAME_GAP_ROLE,
    FRAME_PATH,
    FRAME_REPLACES,
    FRAME_COLUMNS
};
enum { STACK_PARENT, STACK_FRAME, STACK_COLUMNS };
enum { FILE_PATH, FILE_SYSTEM, FILE_COLUMNS };
enum { PEER_KIND, PEER_ADDRESS, PEER_ROLE, PEER_COLUMNS };
/* It begins with the counts, indexed by `enum file_count`. */
enum {
    FILE_SAMPLE_TIME = FILE_COUNT_KINDS,
    FILE_SAMPLE_FILE,
    FILE_SAMPLE_SIZE,
    FILE_SAMPLE_COLUMNS
};
enum {
    STACK_SAMPLE_TIME,
    STACK_SAMPLE_START,
    STACK_SAMPLE_SECONDS,
    STACK_SAMPLE_PROCESS,
    STACK_SAMPLE_TID,
    STACK_SAMPLE_STACK,
    STACK_SAMPLE_ACTIVITY,
    STACK_SAMPLE_FILE,
    STACK_SAMPLE_FLAGS,
    STACK_SAMPLE_WAKEUPS,
    STACK_SAMPLE_PEER,
    STACK_SAMPLE_COLUMNS
};
enum {
    HEAP_SAMPLE_TIME,
    HEAP_SAMPLE_PROCESS,
    HEAP_SAMPLE_STACK,
    HEAP_SAMPLE_KIND,
    HEAP_SAMPLE_RESIDENT,
    HEAP_SAMPLE_ALLOCATED,
    HEAP_SAMPLE_ESTIMATED,
    HEAP_SAMPLE_BLOCKS,
    HEAP_SAMPLE_COLUMNS
};

enum { LABEL_NAME, LABEL_COLUMNS };
enum { SPAN_TIME, SPAN_DURATION, SPAN_LABEL, SPAN_COLUMNS };
enum { VALUE_TIME, VALUE_LABEL, VALUE_NUMBER, VALUE_COLUMNS };
enum {
    SERIES_SOURCE,
    SERIES_NAME,
    SERIES_INSTANCE,
    SERIES_UNIT,
    SERIES_HELP,
    SERIES_IS_COUNTER,
    SERIES_IS_NODE_WIDE,
    SERIES_TITLE,
    SERIES_COLUMNS
};
enum { SERIES_SAMPLE_TIME, SERIES_SAMPLE_SERIES, SERIES_SAMPLE_VALUE, SERIES_SAMPLE_COLUMNS };
enum { METHOD_FRAME, METHOD_QUALIFIED_NAME, METHOD_COLUMNS };
enum { SOURCE_LINE_FRAME, SOURCE_LINE_TEXT, SOURCE_LINE_COLUMNS };
enum { FACT_NAME, FACT_VALUE, FACT_COLUMNS };
enum { WARNING_CODE, WARNING_SUBJECT, WARNING_MESSAGE, WARNING_COLUMNS };
enum { GPU_UUID, GPU_NAME, GPU_INDEX, GPU_TOTAL, GPU_IS_MIG, GPU_USERS, GPU_IS_LOST, GPU_COLUMNS };
enum {
    GPU_HOLDING_TIME,
    GPU_HOLDING_PROCESS,
    GPU_HOLDING_PID,
    GPU_HOLDING_SERIES,
    GPU_HOLDING_BYTES,
    GPU_HOLDING_COLUMNS
};
enum { KILL_TIME, KILL_PID, KILL_ROLE, KILL_HELD, KILL_EVIDENCE, KILL_COLUMNS };
enum {
    TIMER_LABEL,
    TIMER_COUNT,
    TIMER_RANKS,
    TIMER_MIN,
    TIMER_MIN_RANK,
    TIMER_MEAN,
    TIMER_MAX,
    TIMER_MAX_RANK,
    TIMER_COLUMNS
};
enum {
    SOFTWARE_KIND,
    SOFTWARE_NAME,
    SOFTWARE_PATH,
    SOFTWARE_PACKAGE,
    SOFTWARE_VERSION,
    SOFTWARE_SOURCE,
    SOFTWARE_BUILD_ID,
    SOFTWARE_SIZE,
    SOFTWARE_MODIFIED,
    SOFTWARE_IN_CONTAINER,
    SOFTWARE_COLUMNS
};

/* Stored values: never renumber them. */
enum fate { FATE_ALIVE, FATE_ENDED, FATE_EXECUTED };
enum peer_kind {
    PEER_SERVER, /* that the job connected to */
    PEER_CLIENT, /* of a port on which the job listens */
    PEER_IN_JOB, /* at the other end of a pipe or Unix socket */
    PEER_PIPE,   /* whose other end was not found in the job */
    PEER_SOCKET, /* a Unix socket, likewise */
    PEER_TERMINAL,
    PEER_ITSELF, /* only the waiter could write, so it waits for its time to run out */
    PEER_KINDS,
};
enum kill_evidence {
    KILL_SEEN,     /* it got SIGKILL as the cgroup's count rose */
    KILL_INFERRED, /* it ended then, and the kernel had none larger to pick */
    KILL_POSSIBLE, /* it ended then, but a stranger may have been larger */
};

union cell {
    double number;
    const char *text;
};

enum column_type {
    COLUMN_MEASURE, /* rounded to its unit's resolution, so that it compresses */
    COLUMN_EXACT,
    COLUMN_INTEGER, /* never unknown */
    COLUMN_TEXT,
};

struct column {
    const char *name;
    enum column_type type;
    enum unit unit;
    const char *help;
};

typedef uint64_t column_set;
#define COLUMN(index) ((column_set)1 << (index))
#define ALL_COLUMNS (~(column_set)0)

/* The row and its texts last only for the call. */
typedef void row_visitor(void *context, enum table_id table, const union cell *row);

/* Where one stage of a reader passes its rows on to. */
struct row_sink {
    row_visitor *visit;
    void *context;
};

/* The table's HDF5 group. */
const char *schema_name(enum table_id table);
size_t schema_width(enum table_id table);
struct column schema_column(enum table_id table, size_t index);
column_set schema_texts(enum table_id table);
/* Makes every cell unknown, NO_ROW or empty, as its type requires. */
void schema_blank_row(enum table_id table, union cell *row);

/* A stored row number, if it is below `count`; otherwise NO_ROW. */
static inline long row_number(union cell cell, size_t count)
{
    return cell.number >= 0 && cell.number < (double)count ? (long)cell.number : NO_ROW;
}

/* A stored integer; NO_ROW if a damaged file holds something else. */
static inline int cell_integer(union cell cell)
{
    return (int)row_number(cell, INT32_MAX);
}
