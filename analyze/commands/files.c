/* files: which files cost what. */
#include "analyze/commands.h"
#include "analyze/model/file_groups.h"

enum { USUAL_ROWS = 20 };

static const struct answer_column columns[] = {
    {"wait_s", "WAIT", CELL_NUMBER, UNIT_SECONDS},
    {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
    {"read_bytes", "READ", CELL_NUMBER, UNIT_BYTES},
    {"write_bytes", "WRITTEN", CELL_NUMBER, UNIT_BYTES},
    {"calls", "CALLS", CELL_NUMBER, UNIT_COUNT},
    {"path", "PATH", CELL_TEXT},
    {"size_bytes"},
    {"files"},
    {"reads"},
    {"writes"},
    {"syncs"},
    {"decode_s"},
};

static double known_if(bool is_known, double value)
{
    return is_known ? value : NAN;
}

/* Which kinds of time the run could see at all. */
struct sight {
    bool waits, cpu;
};

static json_t *add_row(json_t *rows, const struct file_group *group, struct sight sight)
{
    static const char *const keys[FILE_COUNT_KINDS] = {"read_bytes", "write_bytes", "reads",
                                                       "writes", "syncs"};
    const struct file_cost *cost = &group->cost;
    json_t *row = json_add_object(rows);
    json_set_text(row, "path", group->name);
    for (int kind = 0; kind < FILE_COUNT_KINDS; kind++)
        json_set_number(row, keys[kind], known_if(cost->is_counted, cost->counts[kind]));
    json_set_number(row, "calls", known_if(cost->is_counted, file_calls(cost)));
    json_set_number(row, "wait_s",
                    known_if(sight.waits && !file_cost_is_stream(cost), cost->wait_s));
    json_set_number(row, "cpu_s", known_if(sight.cpu, cost->cpu_s));
    json_set_number(row, "decode_s", known_if(sight.cpu, cost->decode_s));
    json_set_number(row, "size_bytes", known_if(cost->size_bytes > 0, cost->size_bytes));
    json_set_number(row, "files", group->count);
    return row;
}

static int costliest_first(const void *left, const void *right)
{
    const struct file_group *a = left, *b = right;
    int order = COMPARE(b->cost.wait_s + b->cost.cpu_s, a->cost.wait_s + a->cost.cpu_s);
    order = order ? order : COMPARE(file_bytes(&b->cost), file_bytes(&a->cost));
    return order ? order : strcmp(a->name, b->name);
}

/* What the kernel counted for the whole job and the agents did not. It is unknown where they saw
 * more, as when a process's own figures could not be read. */
static double rest_bytes(const struct run *run, enum metric metric, double counted_bytes)
{
    double bytes = summary_metric(run->summary, metric) - counted_bytes;
    return known_if(bytes >= 0, bytes);
}

static void add_uncounted(const struct run *run, const struct file_costs *costs, struct sight sight,
                          json_t *rows)
{
    struct file_cost all = {0};
    array_each (file, &costs->files)
        file_cost_add(&all, file);
    sight.cpu = run_has_stacks(run);
    json_t *row =
        add_row(rows, &(struct file_group){FILES_NOT_COUNTED, costs->unknown, NAN}, sight);
    json_set_number(row, "read_bytes",
                    rest_bytes(run, METRIC_SYSCALL_READ, all.counts[FILE_READ_BYTES]));
    json_set_number(row, "write_bytes",
                    rest_bytes(run, METRIC_SYSCALL_WRITE, all.counts[FILE_WRITE_BYTES]));
}

static void explain(const struct run *run, const struct file_costs *costs, struct sight sight,
                    struct answer *answer)
{
    if (!run_has_stacks(run))
        answer_paragraph(answer, "Only the job's totals are known. Record it with --stacks to see "
                                 "each file.");
    else if (!costs->has_counts && !sight.cpu)
        answer_paragraph(answer, "No file's reads or writes were counted in this run, so only "
                                 "waits have a name.");
    else
        answer_paragraph(
            answer, "CPU is sampled: time in calls on the file, and in decompressing or parsing "
                    "what was just read from it. Not counted are the bytes of C's stdio, of the "
                    "loader and of programs with no running stacks. Mapped files are in no row.");
}

struct error *ask_files(const struct request *request, struct answer *answer)
{
    enum { BY_GROUP, BY_FILE };
    static const char *const keys[] = {"group", "file"};
    int by;
    TRY(request_choice("by", request->by, keys, COUNT_OF(keys), &by));
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, answer));
    AUTO_WEIGHTS struct weights running = {0};
    AUTO_WEIGHTS struct weights waiting = {0};
    __attribute__((cleanup(file_costs_deinit))) struct file_costs costs = {0};
    if (run_has_stacks(&run)) {
        TRY(weights_read_both(&run, &running, &waiting));
        TRY(file_costs_read(&running, &waiting, &costs));
    }
    struct sight sight = {
        .waits = !isnan(summary_metric(run.summary, METRIC_IO_WAIT)) ||
                 waiting.activity_s[ACTIVITY_FILE] > 0,
        .cpu = costs.has_counts || running.file_cpu.count,
    };
    file_group_list groups = {0};
    file_groups_start(&costs, &groups);
    if (by == BY_GROUP)
        file_groups_merge(&groups);
    array_sort(&groups, costliest_first);

    run_add_title(&run, request, "Files", answer);
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    size_t top = request_top(request, USUAL_ROWS);
    /* It is the last row that is shown, however many are not. */
    size_t before = top && top <= groups.count ? top - 1 : groups.count;
    table->shown = top;
    for (size_t i = 0; i <= groups.count; i++) {
        if (i == before)
            add_uncounted(&run, &costs, sight, table->rows);
        if (i < groups.count)
            add_row(table->rows, &groups.items[i], sight);
    }
    explain(&run, &costs, sight, answer);
    file_groups_free(&groups);
    return NULL;
}
