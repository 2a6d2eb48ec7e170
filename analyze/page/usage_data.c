#include "analyze/page/usage_data.h"

#include "analyze/model/spans.h"
#include "analyze/model/threads.h"
#include "analyze/page/slices.h"
#include "proc/base/text.h"
#include "writer/reduce/usage.h"

enum { FINEST_SLICES = 1 << 14, MOST_ROWS = 1000, MOST_SPANS = 10000 };

static const struct slice_figure role_figures[] = {
    {"cpu_s"}, {"syscall_read_bytes"}, {"syscall_write_bytes"}, {"peak_memory_bytes", true}};
static const struct slice_figure thread_figures[] = {
    {"cpu_s"}, {"voluntary_switches"}, {"runqueue_wait_s"}};

/* Each role has two rows: its own, and then that of its unseen children. */
struct role_slicing {
    struct usage usage;
    struct slices slices;
    size_t slice;
};

/* Moves what the roles have used so far into the current slice. */
static void close_slice(struct role_slicing *slicing)
{
    usage_close_moment(&slicing->usage);
    for (size_t i = 0; i < slicing->usage.groups.count && i < MOST_ROWS; i++) {
        struct usage_group *group = &slicing->usage.groups.items[i];
        const double own[] = {group->counters[METRIC_CPU], group->counters[METRIC_SYSCALL_READ],
                              group->counters[METRIC_SYSCALL_WRITE], group->peak_memory_bytes};
        if (own[0] > 0 || own[1] > 0 || own[2] > 0 || own[3] > 0)
            slices_add(&slicing->slices, slicing->slice, 2 * i, own);
        if (group->unseen_cpu_s != 0)
            slices_add(&slicing->slices, slicing->slice, 2 * i + 1,
                       (double[]){group->unseen_cpu_s, NAN, NAN, NAN});
        metrics_set_unknown(group->counters, COUNTER_COUNT);
        group->peak_memory_bytes = NAN;
        group->unseen_cpu_s = 0;
    }
}

static void add_process_sample(void *context, enum table_id table, const union cell *row)
{
    struct role_slicing *slicing = context;
    size_t slice = slices_at(&slicing->slices, row[SAMPLE_TIME].number);
    if (slice > slicing->slice) {
        close_slice(slicing);
        slicing->slice = slice;
    }
    usage_add(&slicing->usage, table, row);
}

static void name_roles(const struct usage *usage, double wall_s, json_t *rows)
{
    array_each (group, &usage->groups) {
        json_t *own = json_add_object(rows);
        json_set_text(own, "role", group->role);
        json_set_number(own, "from", group->start_s);
        json_set_number(own, "to", known_or(group->end_s, wall_s));
        json_set_text(json_add_object(rows), "parent_role", group->role);
    }
}

static struct error *add_roles(json_t *table, const struct run *run)
{
    struct role_slicing slicing = {
        .slices = {role_figures, COUNT_OF(role_figures), run->wall_s, FINEST_SLICES}};
    column_set columns = COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) | COLUMN(SAMPLE_FATE) |
                         COLUMN(SAMPLE_UNSEEN_CPU) | COLUMN(METRIC_CPU) |
                         COLUMN(METRIC_SYSCALL_READ) | COLUMN(METRIC_SYSCALL_WRITE) |
                         COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE) | COLUMN(METRIC_RSS) |
                         COLUMN(METRIC_HIGH_WATER);
    struct error *error = recording_scan(&run->recording, TABLE_PROCESSES, ~COLUMN(PROCESS_COMMAND),
                                         usage_add, &slicing.usage);
    if (!error && slicing.usage.groups.count <= MOST_ROWS) {
        error = recording_scan(&run->recording, TABLE_PROCESS_SAMPLES, columns, add_process_sample,
                               &slicing);
        close_slice(&slicing);
        AUTO_JSON json_t *rows = json_array();
        name_roles(&slicing.usage, run->wall_s, rows);
        json_object_set_new(table, "slices", slices_to_json(&slicing.slices, rows));
    }
    usage_deinit(&slicing.usage);
    slices_deinit(&slicing.slices);
    return error;
}

struct thread_slicing {
    const struct run *run;
    struct slices slices;
    struct names keys;
    json_t *rows;
};

static void add_thread_sample(void *context, enum table_id table, const union cell *cells)
{
    (void)table;
    struct thread_slicing *slicing = context;
    const struct run_process *process = run_process_at(slicing->run, cells[THREAD_PROCESS]);
    if (!process || slicing->keys.texts.count > MOST_ROWS)
        return;
    AUTO_FREE char *kind = thread_kind(cells[THREAD_NAME].text);
    AUTO_FREE char *key = text_format("%s\n%s", process->role, kind);
    size_t row = names_intern(&slicing->keys, key);
    if (row == json_array_size(slicing->rows)) {
        json_t *names = json_add_object(slicing->rows);
        json_set_text(names, "thread", kind);
        json_set_text(names, "process", process->role);
    }
    const double values[] = {cells[THREAD_CPU].number, cells[THREAD_WAKEUPS].number,
                             cells[THREAD_RUNQUEUE_WAIT].number};
    slices_add(&slicing->slices, slices_at(&slicing->slices, cells[THREAD_TIME].number), row,
               values);
}

static struct error *add_threads(json_t *table, const struct run *run)
{
    AUTO_JSON json_t *rows = json_array();
    struct thread_slicing slicing = {
        run, {thread_figures, COUNT_OF(thread_figures), run->wall_s, FINEST_SLICES}, .rows = rows};
    struct error *error =
        recording_scan(&run->recording, TABLE_THREADS, ALL_COLUMNS, add_thread_sample, &slicing);
    if (json_array_size(rows) <= MOST_ROWS)
        json_object_set_new(table, "slices", slices_to_json(&slicing.slices, rows));
    names_deinit(&slicing.keys);
    slices_deinit(&slicing.slices);
    return error;
}

/* For each label, the end and the length of each of its spans. */
static struct error *add_spans(json_t *table, const struct run *run)
{
    AUTO_SPANS struct spans spans;
    TRY(spans_read(&run->recording, &run->window, &spans));
    size_t count = 0;
    array_each (group, &spans.groups)
        count += group->stretches.count;
    if (!count || count > MOST_SPANS || spans.groups.count > MOST_ROWS)
        return NULL;
    array_each (group, &spans.groups) {
        json_t *row = json_add_object(json_list(table, "ends")), *flat = json_list(row, "spans");
        json_set_text(row, "label", spans.labels.texts.items[group - spans.groups.items]);
        array_each (stretch, &group->stretches) {
            json_array_append_new(flat, json_from_number(stretch->end_s));
            json_array_append_new(flat, json_from_number(stretch->end_s - stretch->start_s));
        }
    }
    return NULL;
}

struct error *page_add_usage_over_time(struct page *page, struct run *run)
{
    static const struct {
        const char *id;
        struct error *(*add)(json_t *table, const struct run *run);
    } tables[] = {{"roles", add_roles}, {"threads", add_threads}, {"spans", add_spans}};
    if (!(run->wall_s > 0))
        return NULL;
    TRY(run_load_processes(run));
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        json_t *table = json_object_get(json_object_get(page->data, "following"), tables[i].id);
        if (table)
            TRY(tables[i].add(table, run));
    }
    return NULL;
}
