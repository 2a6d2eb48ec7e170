#include "analyze/tables/procs.h"

#include <math.h>

#include "analyze/model/brief_command.h"
#include "analyze/model/threads.h"
#include "analyze/model/usage_query.h"
#include "proc/base/text.h"
#include "writer/summary/summary.h"

enum { COMMAND_WIDTH = 48 };

static const enum metric listed_counters[] = {
    METRIC_CPU,           METRIC_USER,         METRIC_SYSTEM,        METRIC_SYSCALL_READ,
    METRIC_SYSCALL_WRITE, METRIC_STORAGE_READ, METRIC_STORAGE_WRITE, METRIC_VOLUNTARY_SWITCHES,
    METRIC_RUNQUEUE_WAIT};

static void add_group(json_t *rows, const struct usage_group *group, enum procs_grouping by)
{
    json_t *row = json_add_object(rows);
    json_set_text(row, "role", group->role);
    json_set_number(row, "count", group->count);
    for (size_t i = 0; i < COUNT_OF(listed_counters); i++)
        json_set_number(row, metric_table[listed_counters[i]].name,
                        group->counters[listed_counters[i]]);
    json_set_number(row, "peak_memory_bytes", group->peak_memory_bytes);
    if (by == PROCS_BY_PID) {
        json_set_number(row, "pid", group->pid);
        json_set_number(row, "start_s", group->start_s);
        json_set_number(row, "end_s", group->end_s);
    }
    if (by != PROCS_BY_ROLE)
        json_set_text(row, "command", group->command);
    if (by == PROCS_BY_COMMAND) {
        AUTO_FREE char *brief = command_in_brief(group->command, COMMAND_WIDTH);
        json_set_text(row, "brief_command", brief);
    }
}

static void add_unseen(json_t *rows, const struct usage_group *group, enum procs_grouping by)
{
    AUTO_FREE char *role = text_format(PROCS_UNSEEN_FORMAT, group->role);
    json_t *row = json_add_object(rows);
    json_set_text(row, "role", role);
    json_set_number(row, "count", NAN);
    json_set_number(row, "cpu_s", group->unseen_cpu_s);
    json_set_number(row, "peak_memory_bytes", NAN);
    json_set_text(row, "parent_role", group->role);
    if (by == PROCS_BY_COMMAND)
        json_set_text(row, "brief_command", role);
}

static struct error *add_processes(const struct run *run, enum procs_grouping by, json_t *rows,
                                   bool *any_unseen)
{
    column_set columns = PROCS_MEMORY_COLUMNS;
    for (size_t i = 0; i < COUNT_OF(listed_counters); i++)
        columns |= COLUMN(listed_counters[i]);
    struct usage usage;
    static const enum usage_grouping groupings[] = {[PROCS_BY_ROLE] = USAGE_BY_ROLE,
                                                    [PROCS_BY_PID] = USAGE_BY_PROCESS,
                                                    [PROCS_BY_COMMAND] = USAGE_BY_COMMAND};
    struct error *error = usage_query_read(run, groupings[by], columns, &usage);
    array_each (group, &usage.groups) {
        if (!usage_query_counts(run, group) ||
            !(window_share(&run->window, group->start_s, known_or(group->end_s, run->wall_s)) > 0))
            continue;
        add_group(rows, group, by);
        /* Less is only rounding between two of the kernel's clocks. */
        if (group->unseen_cpu_s > 0.001) {
            add_unseen(rows, group, by);
            *any_unseen = true;
        }
    }
    usage_deinit(&usage);
    return error;
}

struct thread_groups {
    const struct run *run;
    json_t *rows;
    struct names keys;
    struct map counted;
};

static void add_thread_sample(void *context, enum table_id table, const union cell *cells)
{
    (void)table;
    struct thread_groups *groups = context;
    const struct run_process *process = run_process_at(groups->run, cells[THREAD_PROCESS]);
    if (!process || !process->chosen ||
        !window_includes(&groups->run->window, cells[THREAD_TIME].number))
        return;
    AUTO_FREE char *kind = thread_kind(cells[THREAD_NAME].text),
                   *key = text_format("%s\n%s", process->role, kind);
    size_t index = names_intern(&groups->keys, key);
    if (index == json_array_size(groups->rows))
        json_array_append_new(
            groups->rows, json_pack("{s:o,s:o,s:o,s:i,s:n}", "role", json_from_text(kind), "thread",
                                    json_from_text(kind), "process", json_from_text(process->role),
                                    "count", 0, "peak_memory_bytes"));
    json_t *row = json_array_get(groups->rows, index);
    uint64_t thread = (uint64_t)index << 32 | (uint32_t)cell_integer(cells[THREAD_TID]);
    if (!map_number(&groups->counted, thread))
        json_set_number(row, "count", json_number_at(row, "count") + 1);
    map_set_number(&groups->counted, thread, 1);
    for (size_t i = THREAD_CPU; i <= THREAD_RUNQUEUE_WAIT; i++) {
        const char *name = schema_column(TABLE_THREADS, i).name;
        json_set_number(row, name, known_sum(json_number_at(row, name), cells[i].number));
    }
}

static struct error *add_threads(struct run *run, json_t *rows)
{
    TRY(run_load_processes(run));
    struct thread_groups groups = {run, rows};
    struct error *error =
        recording_scan(&run->recording, TABLE_THREADS, ALL_COLUMNS, add_thread_sample, &groups);
    names_deinit(&groups.keys);
    map_deinit(&groups.counted);
    return error;
}

static double listed_cpu_s(const json_t *rows)
{
    double sum_s = 0;
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        sum_s += known_or(json_number_at(row, "cpu_s"), 0);
    return sum_s;
}

/* Threads have rows only now and then, so the rest is known only for a whole, finished run. */
static void add_unseen_threads(const struct run *run, double whole_s, json_t *rows)
{
    double rest_s = whole_s - listed_cpu_s(rows);
    if (run->narrowed || !summary_complete(run->summary) || !(rest_s > 0.01 * whole_s + 0.001))
        return;
    json_array_append_new(rows, json_pack("{s:s,s:n,s:f,s:n}", "role", "(between samples)", "count",
                                          "cpu_s", rest_s, "peak_memory_bytes"));
}

struct error *procs_add(struct run *run, enum procs_grouping by, const char *heading, size_t shown,
                        struct answer *answer)
{
    static const char *const role_headings[] = {"ROLE", "ROLE", "THREAD", NULL};
    bool has_room = by != PROCS_BY_COMMAND;
    const struct answer_column columns[] = {
        {"pid", "PID"},
        {"role", role_headings[by], CELL_TEXT},
        {"brief_command", "COMMAND", CELL_TEXT},
        {"process", "IN", CELL_TEXT},
        {"count", by == PROCS_BY_PID ? NULL : "COUNT"},
        {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
        {"cpu_percent", "SHARE", CELL_NUMBER, UNIT_PERCENT},
        {"peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
        {"syscall_read_bytes", has_room ? "READ" : NULL, CELL_NUMBER, UNIT_BYTES},
        {"syscall_write_bytes", has_room && by != PROCS_BY_PID ? "WRITTEN" : NULL, CELL_NUMBER,
         UNIT_BYTES},
        {"voluntary_switches", by == PROCS_BY_THREAD ? "WAKEUPS" : NULL},
        {"runqueue_wait_s", by == PROCS_BY_THREAD ? "NO CORE" : NULL, CELL_NUMBER, UNIT_SECONDS},
        {"user_s"},
        {"system_s"},
        {"storage_read_bytes"},
        {"storage_write_bytes"},
        {"start_s"},
        {"end_s"},
        {"command"},
    };
    struct section *table = answer_table(answer, "rows", heading, columns, COUNT_OF(columns));
    table->shown = shown;
    bool any_unseen = false;
    TRY(by == PROCS_BY_THREAD ? add_threads(run, table->rows)
                              : add_processes(run, by, table->rows, &any_unseen));
    double whole_s;
    TRY(usage_query_cpu(run, &whole_s));
    if (by == PROCS_BY_THREAD)
        add_unseen_threads(run, whole_s, table->rows);
    /* A window's edges cut the rows of a process and those of the tree at other places. */
    if (run->narrowed)
        whole_s = by == PROCS_BY_THREAD ? fmax(whole_s, listed_cpu_s(table->rows))
                                        : listed_cpu_s(table->rows);
    rows_sort(table->rows, "cpu_s");
    size_t i;
    json_t *row;
    json_array_foreach (table->rows, i, row)
        json_set_number(row, "cpu_percent", 100 * json_number_at(row, "cpu_s") / whole_s);
    if (!json_array_size(table->rows))
        answer_paragraph(answer, "No process was sampled.");
    if (any_unseen && !*heading)
        answer_paragraph(answer, "Unseen children lived, or spent their last moments, between two "
                                 "samples. Their CPU time is known from their parent.");
    return NULL;
}
