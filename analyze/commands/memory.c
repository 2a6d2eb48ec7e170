/* memory: the peak, who held it and what kind it was. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/model/leak.h"
#include "analyze/model/timeline.h"
#include "analyze/model/weights.h"
#include "analyze/tables/memory_stacks.h"
#include "writer/summary/describe.h"

enum { USUAL_ROWS = 12 };

#define HOLDER_COLUMNS \
    (MEMORY_COLUMNS | COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) | COLUMN(SAMPLE_FATE))

static const struct answer_column columns[] = {
    {"pid", "PID"},
    {"role", "HELD BY", CELL_TEXT},
    {"memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
    {"pss_bytes", "PSS", CELL_NUMBER, UNIT_BYTES},
    {"uss_bytes", "USS", CELL_NUMBER, UNIT_BYTES},
    {"rss_bytes", "RSS", CELL_NUMBER, UNIT_BYTES},
    {"spike_bytes"},
    {"anonymous_bytes"},
    {"file_bytes"},
    {"shmem_bytes"},
    {"swap_bytes"},
    {"page_table_bytes"},
    {"hugetlb_bytes"},
};

struct peak {
    const struct run *run;
    double time_s, values[SERIES_COUNT];
    struct map holders; /* a process's row to its gauges */
};

static void find_peak(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct peak *peak = context;
    if (!(row[METRIC_MEMORY].number > known_or(peak->values[METRIC_MEMORY], 0)) ||
        !window_includes(&peak->run->window, row[TREE_TIME].number))
        return;
    peak->time_s = row[TREE_TIME].number;
    for (int i = 0; i < SERIES_COUNT; i++)
        peak->values[i] = row[i].number;
}

/* The chosen roles' gauges, summed as their rows go by. */
struct role_sum {
    struct peak *peak;
    struct map last; /* a process's row to its gauges */
    union cell row[TREE_COLUMNS];
};

static void find_role_peak(void *context, enum table_id table, const union cell *row)
{
    struct role_sum *sum = context;
    if (!run_counts_process(sum->peak->run, row[SAMPLE_PROCESS]))
        return;
    if (row[SAMPLE_TIME].number != sum->row[TREE_TIME].number) {
        find_peak(sum->peak, table, sum->row);
        sum->row[METRIC_MEMORY].number -= sum->row[METRIC_SPIKE].number;
        sum->row[METRIC_SPIKE].number = 0;
    }
    sum->row[TREE_TIME] = row[SAMPLE_TIME];
    uint64_t process = (uint64_t)cell_integer(row[SAMPLE_PROCESS]);
    double *last = map_pointer(&sum->last, process);
    if (!last) {
        last = allocate(SERIES_COUNT, sizeof *last);
        map_set_pointer(&sum->last, process, last);
    }
    for (int i = METRIC_MEMORY; i < METRIC_THREADS; i++) {
        sum->row[i].number = known_sum(sum->row[i].number, row[i].number - last[i]);
        last[i] = known_or(row[i].number, last[i]);
    }
    last[METRIC_MEMORY] -= last[METRIC_SPIKE];
    last[METRIC_SPIKE] = 0;
    if (row[SAMPLE_FATE].number != FATE_ALIVE) {
        map_remove(&sum->last, process);
        free(last);
    }
}

static struct error *locate_peak(const struct run *run, struct peak *peak)
{
    if (!run->role)
        return recording_scan(&run->recording, TABLE_TREE, MEMORY_COLUMNS | COLUMN(TREE_TIME),
                              find_peak, peak);
    struct role_sum sum = {peak};
    schema_blank_row(TABLE_TREE, sum.row);
    sum.row[METRIC_SPIKE].number = 0;
    struct error *error = recording_scan(&run->recording, TABLE_PROCESS_SAMPLES, HOLDER_COLUMNS,
                                         find_role_peak, &sum);
    find_peak(peak, TABLE_TREE, sum.row);
    map_free_values(&sum.last);
    return error;
}

static void find_holders(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct peak *peak = context;
    long process = row_number(row[SAMPLE_PROCESS], peak->run->processes.count);
    if (process == NO_ROW || !(row[SAMPLE_TIME].number <= peak->time_s) ||
        !peak->run->processes.items[process].chosen)
        return;
    double *values = map_pointer(&peak->holders, (uint64_t)process);
    bool spikes_now = row[SAMPLE_TIME].number == peak->time_s && row[METRIC_SPIKE].number > 0;
    if (row[SAMPLE_FATE].number != FATE_ALIVE && !spikes_now) {
        map_remove(&peak->holders, (uint64_t)process);
        free(values);
        return;
    }
    if (!values) {
        values = allocate(SERIES_COUNT, sizeof *values);
        map_set_pointer(&peak->holders, (uint64_t)process, values);
    }
    for (int i = 0; i < SERIES_COUNT; i++)
        values[i] = row[i].number;
}

static void set_gauges(json_t *row, const double *values)
{
    for (size_t i = 2; i < COUNT_OF(columns); i++)
        json_set_number(row, columns[i].key, values[metric_find(columns[i].key)]);
}

static void add_holders(const struct peak *peak, json_t *rows)
{
    for (size_t i = 0; i < peak->holders.capacity; i++) {
        const struct map_slot *slot = &peak->holders.slots[i];
        if (!slot->value.pointer)
            continue;
        json_t *row = json_add_object(rows);
        json_set_number(row, "pid", peak->run->processes.items[slot->key].pid);
        json_set_text(row, "role", peak->run->processes.items[slot->key].role);
        set_gauges(row, slot->value.pointer);
    }
    rows_sort(rows, "memory_bytes");
}

static void add_kinds(const double *values, struct answer *answer)
{
    static const struct {
        enum metric metric;
        const char *phrase;
    } kinds[] = {{METRIC_ANONYMOUS, "heap and stack"},
                 {METRIC_FILE, "programs and mapped files"},
                 {METRIC_SHMEM, "shared memory"},
                 {METRIC_SPIKE, "in a spike that was over by the next sample"}},
      besides[] = {{METRIC_PAGE_TABLES, "of page tables"},
                   {METRIC_SWAP, "swapped out"},
                   {METRIC_HUGETLB, "of reserved huge pages"}};
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (values[kinds[i].metric] > 0.001 * values[METRIC_MEMORY])
            buffer_format(&text, "%s%s %s", text.length ? ", " : "",
                          human_bytes(values[kinds[i].metric]).text, kinds[i].phrase);
    if (text.length)
        answer_field(answer, "Kind", "%s", text.data);
    buffer_truncate(&text, 0);
    for (size_t i = 0; i < COUNT_OF(besides); i++)
        if (values[besides[i].metric] > 0)
            buffer_format(&text, "%s %s, ", human_bytes(values[besides[i].metric]).text,
                          besides[i].phrase);
    answer_field(answer, "Besides",
                 "%sand the page cache and unmapped files in /dev/shm, which no process holds but "
                 "a cgroup's limit counts",
                 buffer_text(&text));
}

static void add_peak(const struct peak *peak, struct answer *answer)
{
    const struct run *run = peak->run;
    AUTO_BUFFER struct buffer text = {0};
    double sampled = peak->values[METRIC_MEMORY],
           whole = summary_metric(run->summary, METRIC_PEAK_MEMORY);
    bool partial = run->narrowed || run->role;
    if (partial)
        buffer_format(&text, "%s peak at %s", human_bytes(sampled).text,
                      human_seconds(peak->time_s).text);
    else
        describe_memory(run->summary, &text);
    if (!partial && whole > 1.01 * sampled)
        buffer_format(&text,
                      ". No sample caught it; what follows is for the highest that did, %s at %s",
                      human_bytes(sampled).text, human_seconds(peak->time_s).text);
    answer_field(answer, "Memory", "%s", text.data);
    json_t *section = json_section(answer->document, "peak");
    json_set_number(section, "peak_memory_bytes", partial ? sampled : whole);
    json_set_number(section, "time_s", peak->time_s);
    set_gauges(section, peak->values);
    if (!isnan(sampled))
        add_kinds(peak->values, answer);
}

static struct error *add_growth(struct run *run, struct answer *answer)
{
    struct leak leak;
    TRY(leak_find(run, &leak));
    json_t *section = json_section(answer->document, "growth");
    json_set_number(section, "memory_growth_bytes_per_s", leak.growth.bytes_per_s);
    json_set_number(section, "low_bytes_per_s", leak.growth.low_bytes_per_s);
    json_set_number(section, "high_bytes_per_s", leak.growth.high_bytes_per_s);
    json_set_number(section, "from_s", leak.growth.from_s);
    json_set_number(section, "to_s", leak.growth.to_s);
    json_set_number(section, "pid", leak.process ? (double)leak.process->pid : NAN);
    json_set_text(section, "role", leak.process ? leak.process->role : NULL);
    json_set_number(section, "until_limit_s", leak.until_limit_s);
    AUTO_BUFFER struct buffer text = {0};
    if (leak.growth.bytes_per_s > 0)
        leak_describe(&leak, &text);
    else
        buffer_add_text(&text, isnan(leak.growth.bytes_per_s) ? "unknown: too few samples"
                                                              : "none that is sustained");
    answer_field(answer, "Growth", "%s", text.data);
    return NULL;
}

struct error *ask_memory(const struct request *request, struct answer *answer)
{
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    TRY(run_load_processes(&run));
    struct peak peak = {.run = &run, .time_s = NAN};
    metrics_set_unknown(peak.values, SERIES_COUNT);
    TRY(locate_peak(&run, &peak));
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(&run, SPARKLINE_STEPS, &timeline));
    run_add_title(&run, request, "Memory", answer);
    add_peak(&peak, answer);
    if (!run.role) {
        TRY(add_growth(&run, answer));
        timeline_draw_memory(&timeline, answer);
    }
    timeline_draw_axis(&timeline, answer);
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    struct error *error =
        recording_scan(&run.recording, TABLE_PROCESS_SAMPLES, HOLDER_COLUMNS, find_holders, &peak);
    add_holders(&peak, table->rows);
    if (!error && run_has_stacks(&run))
        error = memory_stacks_add(&run, &peak.holders, peak.time_s, answer);
    map_free_values(&peak.holders);
    return error;
}
