#include "writer/schema.h"

#include <math.h>

#define TIME_COLUMN                                              \
    {                                                            \
        "time", COLUMN_MEASURE, UNIT_SECONDS, "Time from launch" \
    }
#define PROCESS_COLUMN                                           \
    {                                                            \
        "process", COLUMN_INTEGER, UNIT_NONE, "Row in processes" \
    }

static const struct column tree[] = {
    TIME_COLUMN,
    {"live_processes", COLUMN_MEASURE, UNIT_COUNT, "Processes alive"},
    {"pss_age_s", COLUMN_MEASURE, UNIT_SECONDS, "How long PSS and USS have been carried forward"},
    {"io_wait_s", COLUMN_MEASURE, UNIT_SECONDS,
     "Time so far in which the job did nothing but wait for files"},
    {"tcp_bytes_per_s", COLUMN_MEASURE, UNIT_BYTES_PER_S,
     "Sent and received over TCP, measured only while the job uses little CPU"},
    {"uncounted_streams", COLUMN_MEASURE, UNIT_COUNT,
     "Unix sockets that may be in use, whose bytes the kernel does not count"},
    {"gpu_use_at_least", COLUMN_EXACT, UNIT_SHARE,
     "How busy the job is known to keep its busiest GPU"},
    {"gpu_use_at_most", COLUMN_EXACT, UNIT_SHARE,
     "The same, with any work on a GPU that may be the job's"},
};

static const struct column node[] = {
    [NODE_TIME] = TIME_COLUMN,
    [NODE_AVAILABLE] = {"available_bytes", COLUMN_MEASURE, UNIT_BYTES,
                        "Memory that the machine could still give"},
    [NODE_BUSY] = {"busy_s", COLUMN_MEASURE, UNIT_SECONDS,
                   "CPU time used on the whole machine from launch"},
    [NODE_IO_WAIT] = {"io_wait_s", COLUMN_MEASURE, UNIT_SECONDS,
                      "Time that cores were idle with I/O pending"},
    [NODE_STOLEN] = {"stolen_s", COLUMN_MEASURE, UNIT_SECONDS,
                     "CPU time that a hypervisor gave to others"},
    [NODE_LOAD] = {"load", COLUMN_EXACT, UNIT_NONE, "Load average over one minute"},
};

static const struct column processes[] = {
    [PROCESS_PID] = {"pid", COLUMN_INTEGER, UNIT_NONE, "Process id"},
    [PROCESS_PARENT] = {"parent", COLUMN_INTEGER, UNIT_NONE,
                        "Row of the parent when first seen, or -1"},
    [PROCESS_PREVIOUS] = {"previous", COLUMN_INTEGER, UNIT_NONE,
                          "Row of the same process before exec, or -1"},
    [PROCESS_START] = {"start_s", COLUMN_MEASURE, UNIT_SECONDS, "When it started"},
    [PROCESS_FORKED] = {"forked", COLUMN_INTEGER, UNIT_NONE,
                        "1 if it is a copy of its parent that has not called exec"},
    [PROCESS_NAME] = {"name", COLUMN_TEXT, UNIT_NONE, "The kernel's short name"},
    [PROCESS_ROLE] = {"role", COLUMN_TEXT, UNIT_NONE, "What the process is"},
    [PROCESS_COMMAND] = {"command", COLUMN_TEXT, UNIT_NONE, "Command line, with secrets removed"},
};

static const struct column process_samples[] = {
    TIME_COLUMN,
    PROCESS_COLUMN,
    {"unseen_cpu_s", COLUMN_MEASURE, UNIT_SECONDS, "CPU time of its children that no sample saw"},
    {"fate", COLUMN_INTEGER, UNIT_NONE, "0 alive, 1 ended, 2 replaced by exec"},
};

static const struct column threads[] = {
    [THREAD_TIME] = TIME_COLUMN,
    [THREAD_PROCESS] = PROCESS_COLUMN,
    [THREAD_TID] = {"tid", COLUMN_INTEGER, UNIT_NONE, "Thread id"},
    [THREAD_NAME] = {"name", COLUMN_TEXT, UNIT_NONE,
                     "The thread's name in Python, or else in the kernel"},
    [THREAD_CPU] = {"cpu_s", COLUMN_MEASURE, UNIT_SECONDS,
                    "CPU time after the thread's previous row"},
    [THREAD_WAKEUPS] = {"voluntary_switches", COLUMN_MEASURE, UNIT_COUNT,
                        "Wakeups after the thread's previous row"},
    [THREAD_RUNQUEUE_WAIT] = {"runqueue_wait_s", COLUMN_MEASURE, UNIT_SECONDS,
                              "Time without a CPU after the thread's previous row"},
    [THREAD_ALLOWED_CORES] = {"allowed_cores", COLUMN_EXACT, UNIT_COUNT,
                              "How many cores it may run on; read only if it waits for one"},
    [THREAD_FIRST_CORE] = {"first_core", COLUMN_EXACT, UNIT_NONE, "The lowest of those cores"},
};

static const struct column frames[] = {
    [FRAME_FUNCTION] = {"function", COLUMN_TEXT, UNIT_NONE,
                        "Function, or module+offset where it has no name"},
    [FRAME_MODULE] = {"module", COLUMN_TEXT, UNIT_NONE,
                      "Program, library, Python file or R package"},
    [FRAME_FILE] = {"file", COLUMN_TEXT, UNIT_NONE, "Source file, or empty"},
    [FRAME_LINE] = {"line", COLUMN_INTEGER, UNIT_NONE, "Source line, or 0"},
    [FRAME_FIRST_LINE] = {"first_line", COLUMN_INTEGER, UNIT_NONE,
                          "Where a Python or R function is defined, or 0"},
    [FRAME_KIND] = {"kind", COLUMN_INTEGER, UNIT_NONE,
                    "0 native, 1 inlined, 2 Python, 3 an interpreter's own, 4 marker, 5 R"},
    [FRAME_GAP] = {"gap", COLUMN_INTEGER, UNIT_NONE,
                   "For CPU time with no stack, a number for the reason; otherwise 0"},
    [FRAME_GAP_ROLE] = {"gap_role", COLUMN_TEXT, UNIT_NONE,
                        "The program that has the gap, or empty"},
    [FRAME_PATH] = {"module_path", COLUMN_TEXT, UNIT_NONE, "Where a native module lay, or empty"},
    [FRAME_REPLACES] = {"replaces", COLUMN_INTEGER, UNIT_NONE,
                        "An earlier row, whose name came late and is this one's; or -1"},
};

static const struct column stacks[] = {
    [STACK_PARENT] = {"parent", COLUMN_INTEGER, UNIT_NONE,
                      "Row of the caller's stack, or -1 at the root"},
    [STACK_FRAME] = {"frame", COLUMN_INTEGER, UNIT_NONE, "Row in frames of the innermost frame"},
};

static const struct column files[] = {
    [FILE_PATH] = {"path", COLUMN_TEXT, UNIT_NONE, "A file that was used, or a pattern for many"},
    [FILE_SYSTEM] = {"file_system", COLUMN_TEXT, UNIT_NONE,
                     "The type of its file system, or empty"},
};

static const struct column file_samples[] = {
    [FILE_READ_BYTES] = {"read_bytes", COLUMN_EXACT, UNIT_BYTES,
                         "Read after the file's previous row"},
    [FILE_WRITE_BYTES] = {"write_bytes", COLUMN_EXACT, UNIT_BYTES,
                          "Written after its previous row"},
    [FILE_READS] = {"reads", COLUMN_EXACT, UNIT_COUNT, "Calls that read it after its previous row"},
    [FILE_WRITES] = {"writes", COLUMN_EXACT, UNIT_COUNT,
                     "Calls that wrote it after its previous row"},
    [FILE_SYNCS] = {"syncs", COLUMN_EXACT, UNIT_COUNT,
                    "Calls that synced it after its previous row"},
    [FILE_SAMPLE_TIME] = TIME_COLUMN,
    [FILE_SAMPLE_FILE] = {"file", COLUMN_INTEGER, UNIT_NONE, "Row in files"},
    [FILE_SAMPLE_SIZE] = {"size_bytes", COLUMN_EXACT, UNIT_BYTES,
                          "The largest that it was seen to be while it was read"},
};

static const struct column peers[] = {
    [PEER_KIND] =
        {"kind", COLUMN_INTEGER, UNIT_NONE,
         "0 server, 1 client, 2 program of the job, 3 other pipe, 4 other Unix socket, 5 terminal, "
         "6 only the waiter itself"},
    [PEER_ADDRESS] = {"address", COLUMN_TEXT, UNIT_NONE,
                      "A server's address and port, or the port that a client comes to"},
    [PEER_ROLE] = {"role", COLUMN_TEXT, UNIT_NONE, "The program of the job, or empty"},
};

static const struct column stack_samples[] = {
    [STACK_SAMPLE_TIME] = TIME_COLUMN,
    [STACK_SAMPLE_START] = {"start_s", COLUMN_MEASURE, UNIT_SECONDS,
                            "Start of the stretch that the row covers, which ends at time"},
    [STACK_SAMPLE_SECONDS] = {"seconds", COLUMN_MEASURE, UNIT_SECONDS,
                              "How much of the thread's time the row stands for"},
    [STACK_SAMPLE_PROCESS] = PROCESS_COLUMN,
    [STACK_SAMPLE_TID] = {"tid", COLUMN_INTEGER, UNIT_NONE,
                          "Thread id, or 0 for the whole process"},
    [STACK_SAMPLE_STACK] = {"stack", COLUMN_INTEGER, UNIT_NONE, "Row in stacks"},
    [STACK_SAMPLE_ACTIVITY] =
        {"activity", COLUMN_INTEGER, UNIT_NONE,
         "0 CPU, 1 CPU with no stack, 2 run queue, 3 file I/O, 4 pipe or network, 5 "
         "lock or GIL, 6 sleep, 7 child, 8 page fault, 9 other"},
    [STACK_SAMPLE_FILE] = {"file", COLUMN_INTEGER, UNIT_NONE, "Row in files, or -1"},
    [STACK_SAMPLE_FLAGS] =
        {"flags", COLUMN_INTEGER, UNIT_NONE,
         "Sum of 1 frame pointer recovered, 2 read from outside while running, 4 "
         "parked, 8 secondary wait, 16 spinning, 32 collecting garbage, 64 after reading the file, "
         "128 small read or write"},
    [STACK_SAMPLE_WAKEUPS] = {"wakeups", COLUMN_MEASURE, UNIT_COUNT,
                              "How many times the thread went to sleep in the stretch"},
    [STACK_SAMPLE_PEER] = {"peer", COLUMN_INTEGER, UNIT_NONE, "Row in peers, or -1"},
};

static const struct column heap_samples[] = {
    [HEAP_SAMPLE_TIME] = TIME_COLUMN,
    [HEAP_SAMPLE_PROCESS] = PROCESS_COLUMN,
    [HEAP_SAMPLE_STACK] = {"stack", COLUMN_INTEGER, UNIT_NONE, "Row in stacks"},
    [HEAP_SAMPLE_KIND] =
        {"kind", COLUMN_INTEGER, UNIT_NONE,
         "0 allocated by the stack, 1 static array, 2 thread stacks, 3 mapped files, 4 shared "
         "memory, 5 kept by the allocator, 6 not attributed"},
    [HEAP_SAMPLE_RESIDENT] = {"resident_bytes", COLUMN_MEASURE, UNIT_BYTES,
                              "Held in physical memory, with shared pages divided"},
    [HEAP_SAMPLE_ALLOCATED] = {"allocated_bytes", COLUMN_MEASURE, UNIT_BYTES,
                               "Asked for and not freed, whether or not it was touched"},
    [HEAP_SAMPLE_ESTIMATED] = {"estimated_bytes", COLUMN_MEASURE, UNIT_BYTES,
                               "The part of resident_bytes that is scaled up from sampled blocks"},
    [HEAP_SAMPLE_BLOCKS] = {"sampled_blocks", COLUMN_MEASURE, UNIT_COUNT,
                            "How many blocks that estimate rests on"},
};

static const struct column labels[] = {
    [LABEL_NAME] = {"name", COLUMN_TEXT, UNIT_NONE, "A span's label, or the name of a value"},
};

static const struct column spans[] = {
    [SPAN_TIME] = {"time", COLUMN_MEASURE, UNIT_SECONDS, "When it ended, from launch"},
    [SPAN_DURATION] = {"duration_s", COLUMN_EXACT, UNIT_SECONDS, "How long it took"},
    [SPAN_LABEL] = {"label", COLUMN_INTEGER, UNIT_NONE, "Row in labels"},
};

static const struct column values[] = {
    [VALUE_TIME] = TIME_COLUMN,
    [VALUE_LABEL] = {"label", COLUMN_INTEGER, UNIT_NONE, "Row in labels"},
    [VALUE_NUMBER] = {"value", COLUMN_EXACT, UNIT_NONE, "What the job reported"},
};

static const struct column series[] = {
    [SERIES_SOURCE] = {"source", COLUMN_TEXT, UNIT_NONE, "What was read, such as node"},
    [SERIES_NAME] = {"name", COLUMN_TEXT, UNIT_NONE, "The quantity"},
    [SERIES_INSTANCE] = {"instance", COLUMN_TEXT, UNIT_NONE,
                         "Which device, interface or mount; or empty"},
    [SERIES_UNIT] = {"unit", COLUMN_TEXT, UNIT_NONE, "The unit of its values"},
    [SERIES_HELP] = {"description", COLUMN_TEXT, UNIT_NONE, "What it means"},
    [SERIES_IS_COUNTER] = {"is_counter", COLUMN_INTEGER, UNIT_NONE,
                           "1 for a running total, 0 for a level"},
    [SERIES_IS_NODE_WIDE] = {"is_node_wide", COLUMN_INTEGER, UNIT_NONE,
                             "1 if it covers the whole machine, 0 if only the job"},
    [SERIES_TITLE] = {"title", COLUMN_TEXT, UNIT_NONE, "What heads its chart; or empty"},
};

static const struct column series_samples[] = {
    [SERIES_SAMPLE_TIME] = TIME_COLUMN,
    [SERIES_SAMPLE_SERIES] = {"series", COLUMN_INTEGER, UNIT_NONE, "Row in series"},
    [SERIES_SAMPLE_VALUE] = {"value", COLUMN_EXACT, UNIT_NONE, "In the unit of its series"},
};

static const struct column methods[] = {
    [METHOD_FRAME] = {"frame", COLUMN_INTEGER, UNIT_NONE, "Row in frames"},
    [METHOD_QUALIFIED_NAME] = {"qualified_name", COLUMN_TEXT, UNIT_NONE,
                               "Its function's name with its class's"},
};

static const struct column source_lines[] = {
    [SOURCE_LINE_FRAME] = {"frame", COLUMN_INTEGER, UNIT_NONE, "Row in frames"},
    [SOURCE_LINE_TEXT] = {"text", COLUMN_TEXT, UNIT_NONE,
                          "The statement at that frame's line, with secrets removed"},
};

static const struct column facts[] = {
    [FACT_NAME] = {"name", COLUMN_TEXT, UNIT_NONE, "Which fact; a later row replaces an earlier"},
    [FACT_VALUE] = {"value", COLUMN_EXACT, UNIT_NONE, "Its value"},
};

static const struct column warnings[] = {
    [WARNING_CODE] = {"code", COLUMN_TEXT, UNIT_NONE, "The kind of warning"},
    [WARNING_SUBJECT] = {"subject", COLUMN_TEXT, UNIT_NONE, "What it is about, or empty"},
    [WARNING_MESSAGE] = {"message", COLUMN_TEXT, UNIT_NONE, "What the user is told"},
};

static const struct column gpus[] = {
    [GPU_UUID] = {"uuid", COLUMN_TEXT, UNIT_NONE, "Which GPU; a later row replaces an earlier"},
    [GPU_NAME] = {"name", COLUMN_TEXT, UNIT_NONE, "Its model"},
    [GPU_INDEX] = {"index", COLUMN_INTEGER, UNIT_NONE, "Its number in nvidia-smi"},
    [GPU_TOTAL] = {"total_bytes", COLUMN_MEASURE, UNIT_BYTES, "The memory that it has"},
    [GPU_IS_MIG] = {"is_mig", COLUMN_INTEGER, UNIT_NONE, "1 for a MIG instance"},
    [GPU_USERS] = {"users", COLUMN_INTEGER, UNIT_NONE,
                   "0 the job, 1 others too, 2 hidden, 3 only others"},
    [GPU_IS_LOST] = {"is_lost", COLUMN_INTEGER, UNIT_NONE, "1 if the driver lost it"},
};

static const struct column gpu_holdings[] = {
    [GPU_HOLDING_TIME] = TIME_COLUMN,
    [GPU_HOLDING_PROCESS] = PROCESS_COLUMN,
    [GPU_HOLDING_PID] = {"pid", COLUMN_INTEGER, UNIT_NONE, "That process's id"},
    [GPU_HOLDING_SERIES] = {"series", COLUMN_INTEGER, UNIT_NONE,
                            "Row in series: the GPU's memory_bytes"},
    [GPU_HOLDING_BYTES] = {"memory_bytes", COLUMN_MEASURE, UNIT_BYTES,
                           "What the process holds on that GPU from now on"},
};

static const struct column kills[] = {
    [KILL_TIME] = TIME_COLUMN,
    [KILL_PID] = {"pid", COLUMN_INTEGER, UNIT_NONE, "Who was killed for memory, or 0 if unseen"},
    [KILL_ROLE] = {"role", COLUMN_TEXT, UNIT_NONE, "What the process was, or empty"},
    [KILL_HELD] = {"held_bytes", COLUMN_MEASURE, UNIT_BYTES, "Its RSS and swap when last read"},
    [KILL_EVIDENCE] = {"evidence", COLUMN_INTEGER, UNIT_NONE, "0 seen, 1 inferred, 2 possible"},
};

static const struct column timers[] = {
    [TIMER_LABEL] = {"label", COLUMN_TEXT, UNIT_NONE, "A timer's name in the job's own file"},
    [TIMER_COUNT] = {"count", COLUMN_EXACT, UNIT_COUNT, "Its calls on all ranks"},
    [TIMER_RANKS] = {"ranks", COLUMN_EXACT, UNIT_COUNT, "The ranks that have it"},
    [TIMER_MIN] = {"min_s", COLUMN_EXACT, UNIT_SECONDS, "Its total on the fastest rank"},
    [TIMER_MIN_RANK] = {"min_rank", COLUMN_EXACT, UNIT_NONE, "That rank"},
    [TIMER_MEAN] = {"mean_s", COLUMN_EXACT, UNIT_SECONDS, "The mean of its totals"},
    [TIMER_MAX] = {"max_s", COLUMN_EXACT, UNIT_SECONDS, "Its total on the slowest rank"},
    [TIMER_MAX_RANK] = {"max_rank", COLUMN_EXACT, UNIT_NONE, "That rank"},
};

static const struct column software[] = {
    [SOFTWARE_KIND] = {"kind", COLUMN_TEXT, UNIT_NONE,
                       "program, python, or script for what Python ran"},
    [SOFTWARE_NAME] = {"name", COLUMN_TEXT, UNIT_NONE, "The name of its file or module"},
    [SOFTWARE_PATH] = {"path", COLUMN_TEXT, UNIT_NONE, "Where it lay, or empty"},
    [SOFTWARE_PACKAGE] = {"package", COLUMN_TEXT, UNIT_NONE,
                          "What it was installed with, or empty"},
    [SOFTWARE_VERSION] = {"version", COLUMN_TEXT, UNIT_NONE, "Its version, or empty"},
    [SOFTWARE_SOURCE] = {"version_source", COLUMN_TEXT, UNIT_NONE, "Where that was read"},
    [SOFTWARE_BUILD_ID] = {"build_id", COLUMN_TEXT, UNIT_NONE, "The linker's id for it, or empty"},
    [SOFTWARE_SIZE] = {"size_bytes", COLUMN_EXACT, UNIT_BYTES, "The size of its file"},
    [SOFTWARE_MODIFIED] = {"modified_unix_s", COLUMN_EXACT, UNIT_SECONDS,
                           "When that was last written"},
    [SOFTWARE_IN_CONTAINER] = {"in_container", COLUMN_INTEGER, UNIT_NONE,
                               "1 if it had namespaces of its own"},
};

static const struct {
    const char *name;
    const struct column *columns; /* those after the metrics */
    size_t metrics, width;
} tables[TABLE_COUNT] = {
    [TABLE_TREE] = {"/", tree, SERIES_COUNT, TREE_COLUMNS},
    [TABLE_NODE] = {"node", node, 0, NODE_COLUMNS},
    [TABLE_PROCESSES] = {"processes", processes, 0, PROCESS_COLUMNS},
    [TABLE_PROCESS_SAMPLES] = {"process_samples", process_samples, SERIES_COUNT, SAMPLE_COLUMNS},
    [TABLE_THREADS] = {"thread_samples", threads, 0, THREAD_COLUMNS},
    [TABLE_FRAMES] = {"frames", frames, 0, FRAME_COLUMNS},
    [TABLE_STACKS] = {"stacks", stacks, 0, STACK_COLUMNS},
    [TABLE_FILES] = {"files", files, 0, FILE_COLUMNS},
    [TABLE_PEERS] = {"peers", peers, 0, PEER_COLUMNS},
    [TABLE_STACK_SAMPLES] = {"stack_samples", stack_samples, 0, STACK_SAMPLE_COLUMNS},
    [TABLE_LABELS] = {"labels", labels, 0, LABEL_COLUMNS},
    [TABLE_SPANS] = {"spans", spans, 0, SPAN_COLUMNS},
    [TABLE_VALUES] = {"values", values, 0, VALUE_COLUMNS},
    [TABLE_SERIES] = {"series", series, 0, SERIES_COLUMNS},
    [TABLE_SERIES_SAMPLES] = {"series_samples", series_samples, 0, SERIES_SAMPLE_COLUMNS},
    [TABLE_METHODS] = {"methods", methods, 0, METHOD_COLUMNS},
    [TABLE_SOURCE_LINES] = {"source_lines", source_lines, 0, SOURCE_LINE_COLUMNS},
    [TABLE_FILE_SAMPLES] = {"file_samples", file_samples, 0, FILE_SAMPLE_COLUMNS},
    [TABLE_HEAP_SAMPLES] = {"heap_samples", heap_samples, 0, HEAP_SAMPLE_COLUMNS},
    [TABLE_TASK_WAITS] = {"task_waits", stack_samples, 0, STACK_SAMPLE_COLUMNS},
    [TABLE_GPU_HOLDINGS] = {"gpu_holdings", gpu_holdings, 0, GPU_HOLDING_COLUMNS},
    [TABLE_OPEN_WAITS] = {"open_waits", stack_samples, 0, STACK_SAMPLE_COLUMNS},
    [TABLE_FACTS] = {"facts", facts, 0, FACT_COLUMNS},
    [TABLE_WARNINGS] = {"warnings", warnings, 0, WARNING_COLUMNS},
    [TABLE_KILLS] = {"kills", kills, 0, KILL_COLUMNS},
    [TABLE_GPUS] = {"gpus", gpus, 0, GPU_COLUMNS},
    [TABLE_TIMERS] = {"timers", timers, 0, TIMER_COLUMNS},
    [TABLE_SOFTWARE] = {"software", software, 0, SOFTWARE_COLUMNS},
};

_Static_assert(SERIES_COUNT + COUNT_OF(tree) == TREE_COLUMNS, "a column lacks its description");
_Static_assert(SERIES_COUNT + COUNT_OF(process_samples) == SAMPLE_COLUMNS,
               "a column lacks its description");

const char *schema_name(enum table_id table)
{
    return tables[table].name;
}

size_t schema_width(enum table_id table)
{
    return tables[table].width;
}

struct column schema_column(enum table_id table, size_t index)
{
    if (index >= tables[table].metrics)
        return tables[table].columns[index - tables[table].metrics];
    const struct metric_info *metric = &metric_table[index];
    return (struct column){metric->name, COLUMN_MEASURE, metric->unit, metric->help};
}

column_set schema_texts(enum table_id table)
{
    column_set texts = 0;
    for (size_t i = tables[table].metrics; i < tables[table].width; i++)
        if (tables[table].columns[i - tables[table].metrics].type == COLUMN_TEXT)
            texts |= COLUMN(i);
    return texts;
}

void schema_blank_row(enum table_id table, union cell *row)
{
    for (size_t i = 0; i < schema_width(table); i++) {
        enum column_type type = schema_column(table, i).type;
        if (type == COLUMN_TEXT)
            row[i].text = "";
        else
            row[i].number = type == COLUMN_INTEGER ? (double)NO_ROW : NAN;
    }
}
