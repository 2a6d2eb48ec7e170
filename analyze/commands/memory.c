/* memory: the peak, who held it and what kind it was. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/model/leak.h"
#include "analyze/model/memory_peak.h"
#include "analyze/model/timeline.h"
#include "analyze/model/weights.h"
#include "analyze/tables/holder_table.h"
#include "analyze/tables/memory_stacks.h"
#include "writer/summary/describe.h"
#include "writer/summary/describe_cgroup.h"

enum { USUAL_ROWS = 12, USUAL_STACKS = 5, LEADING_HOLDERS = 8 };

#define NO_HEAP "record it with: runprof --heap COMMAND"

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

struct process_search {
    const struct memory_peak *peak;
    struct map holders; /* a process's row to its gauges */
};

static void find_processes(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct process_search *search = context;
    const struct memory_peak *peak = search->peak;
    long process = row_number(row[SAMPLE_PROCESS], peak->run->processes.count);
    if (process == NO_ROW || !(row[SAMPLE_TIME].number <= peak->time_s) ||
        !peak->run->processes.items[process].chosen)
        return;
    double *values = map_pointer(&search->holders, (uint64_t)process);
    bool spikes_now = row[SAMPLE_TIME].number == peak->time_s && row[METRIC_SPIKE].number > 0;
    if (row[SAMPLE_FATE].number != FATE_ALIVE && !spikes_now) {
        map_remove(&search->holders, (uint64_t)process);
        free(values);
        return;
    }
    if (!values) {
        values = allocate(SERIES_COUNT, sizeof *values);
        map_set_pointer(&search->holders, (uint64_t)process, values);
    }
    for (int i = 0; i < SERIES_COUNT; i++)
        values[i] = row[i].number;
}

static void set_gauges(json_t *row, const double *values)
{
    for (size_t i = 2; i < COUNT_OF(columns); i++)
        json_set_number(row, columns[i].key, values[metric_find(columns[i].key)]);
}

static void add_process_rows(const struct process_search *search, json_t *rows)
{
    const struct run *run = search->peak->run;
    for (size_t i = 0; i < search->holders.capacity; i++) {
        const struct map_slot *slot = &search->holders.slots[i];
        if (!slot->value.pointer)
            continue;
        json_t *row = json_add_object(rows);
        json_set_number(row, "pid", run->processes.items[slot->key].pid);
        json_set_text(row, "role", run->processes.items[slot->key].role);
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

/* Its figures are of the whole run, and of no one role. */
static void add_cgroup(const struct run *run, struct answer *answer)
{
    static const struct {
        const char *label;
        void (*describe)(const json_t *, struct buffer *);
    } fields[] = {{"Cgroup", describe_cgroup},
                  {"Counted", describe_cgroup_parts},
                  {"Pressure", describe_cgroup_pressure}};
    const json_t *section = json_object_get(run->summary, "cgroup");
    if (!section || run->narrowed || run->role)
        return;
    json_t *copy = json_deep_copy(section);
    json_set_number(copy, metric_table[METRIC_PEAK_CGROUP_MEMORY].name,
                    summary_metric(run->summary, METRIC_PEAK_CGROUP_MEMORY));
    json_object_set_new(answer->document, "cgroup", copy);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        AUTO_BUFFER struct buffer text = {0};
        fields[i].describe(run->summary, &text);
        if (text.length)
            answer_field(answer, fields[i].label, "%s", text.data);
    }
}

static void add_peak(const struct memory_peak *peak, struct answer *answer)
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
    json_set_number(section, "peak_memory_bytes", memory_peak_bytes(peak));
    json_set_number(section, "time_s", peak->time_s);
    set_gauges(section, peak->values);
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

static struct error *add_processes(const struct request *request, const struct memory_peak *peak,
                                   struct answer *answer)
{
    const struct run *run = peak->run;
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    struct process_search search = {peak};
    struct error *error = recording_scan(&run->recording, TABLE_PROCESS_SAMPLES,
                                         PROCESS_MEMORY_COLUMNS, find_processes, &search);
    add_process_rows(&search, table->rows);
    if (!error && run_has_stacks(run) && request->format == FORMAT_JSON)
        error = memory_stacks_add(run, &search.holders, peak->time_s, answer);
    map_free_values(&search.holders);
    return error;
}

static struct error *add_overview(const struct request *request, struct run *run,
                                  const struct memory_peak *peak, const struct holdings *holdings,
                                  struct answer *answer)
{
    AUTO_TIMELINE struct timeline timeline;
    TRY(timeline_read(run, SPARKLINE_STEPS, &timeline));
    if (!run->role)
        TRY(add_growth(run, answer));
    add_cgroup(run, answer);
    if (holdings->exist)
        holder_table_add_leaders(holdings, request_top(request, LEADING_HOLDERS), answer);
    if (!run->role)
        timeline_draw_memory(&timeline, answer);
    timeline_draw_axis(&timeline, answer);
    TRY(add_processes(request, peak, answer));
    if (!holdings->exist)
        answer_paragraph(answer, "This run does not say which code holds the memory. For that, %s",
                         NO_HEAP);
    return NULL;
}

static struct error *add_growers(struct run *run, enum holder_key key, size_t top,
                                 const struct holdings *holdings, struct answer *answer)
{
    if (!run->role)
        TRY(add_growth(run, answer));
    AUTO_GROWERS struct growers growers;
    TRY(growers_read(run, holdings, key, &growers));
    holder_table_add_growers(&growers, top, answer);
    return NULL;
}

struct error *ask_memory(const struct request *request, struct answer *answer)
{
    int key = HOLDER_LINE;
    if (request->by)
        TRY(request_choice("by", request->by, holder_key_names, HOLDER_KEYS, &key));
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    TRY(run_load_processes(&run));
    struct memory_peak peak;
    TRY(memory_peak_find(&run, &peak));
    AUTO_HOLDINGS struct holdings holdings;
    TRY(holdings_read(&run, &holdings));
    run_add_title(&run, request, "Memory", answer);
    add_peak(&peak, answer);
    if (!request->by && !request->growth) {
        if (!isnan(peak.values[METRIC_MEMORY]))
            add_kinds(peak.values, answer);
        return add_overview(request, &run, &peak, &holdings, answer);
    }
    if (!holdings.exist)
        answer_warn(answer, "no-heap", "this run does not say which code holds the memory; %s",
                    NO_HEAP);
    size_t top = request_top(request, key == HOLDER_STACK ? USUAL_STACKS : USUAL_ROWS);
    if (request->growth)
        return add_growers(&run, key, top, &holdings, answer);
    holder_table_add(&holdings, key, top, answer);
    return NULL;
}
