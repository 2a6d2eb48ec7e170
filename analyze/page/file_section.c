/* The page's section on which files cost what. */
#include "analyze/model/file_groups.h"
#include "analyze/page/live_table.h"
#include "analyze/page/sections.h"

struct file_scan {
    const struct facts *facts;
    const long *item_of_file;
    long item_of_unknown;
    const struct stack_work *works;
    struct ledger *wait, *cpu, *read, *written, *calls;
};

static void add_sample(void *context, const struct stack_sample *sample)
{
    const struct file_scan *scan = context;
    const struct facts *facts = scan->facts;
    bool is_named = sample->file != NO_ROW && sample->file < (long)facts->files.files.count;
    if (sample->activity == ACTIVITY_FILE)
        ledger_add_sample(scan->wait,
                          is_named ? scan->item_of_file[sample->file] : scan->item_of_unknown,
                          sample, weights_of_sample(&facts->waiting, sample));
    if (sample->activity != ACTIVITY_CPU)
        return;
    struct stack_work work = scan->works[sample->stack];
    double seconds = weights_of_sample(&facts->running, sample);
    if (is_named && file_work_of_cpu(&facts->files.files.items[sample->file], work, sample->flags))
        ledger_add_sample(scan->cpu, scan->item_of_file[sample->file], sample, seconds);
    else if (work.call)
        ledger_add_sample(scan->cpu, scan->item_of_unknown, sample, seconds);
}

static void add_counts(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    const struct file_scan *scan = context;
    long file = row_number(row[FILE_SAMPLE_FILE], scan->facts->files.files.count);
    if (file == NO_ROW)
        return;
    struct file_cost cost = {0};
    for (int kind = 0; kind < FILE_COUNT_KINDS; kind++)
        cost.counts[kind] = fmax(row[kind].number, 0);
    long item = scan->item_of_file[file];
    double time_s = row[FILE_SAMPLE_TIME].number;
    ledger_add_gain(scan->read, item, NO_OWNER, time_s, cost.counts[FILE_READ_BYTES]);
    ledger_add_gain(scan->written, item, NO_OWNER, time_s, cost.counts[FILE_WRITE_BYTES]);
    ledger_add_gain(scan->calls, item, NO_OWNER, time_s, file_calls(&cost));
}

/* Allocated. */
static long *items_of_files(const struct file_costs *costs, const struct live_table *table)
{
    long *items = allocate(costs->files.count, sizeof *items);
    for (size_t file = 0; file < costs->files.count; file++)
        items[file] = OTHER_ITEMS;
    file_group_list groups = {0};
    file_groups_start(costs, &groups);
    file_groups_merge(&groups);
    array_each (group, &groups) {
        long item = live_table_item(table, TEXTS(group->name));
        array_each (file, &group->members)
            items[*file] = item;
    }
    file_groups_free(&groups);
    return items;
}

static struct error *add_ledgers(const struct run_page *on, const struct live_table *table)
{
    const struct facts *facts = on->facts;
    /* The counts are taken too seldom to be divided among spans. */
    struct run_choices by_time = *on->choices;
    by_time.spans.count = 0;
    AUTO_LEDGER struct ledger wait = ledger_start(on->choices, "files", "wait_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger cpu = ledger_start(on->choices, "files", "cpu_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger read = ledger_start(&by_time, "files", "read_bytes", UNIT_BYTES);
    AUTO_LEDGER struct ledger written = ledger_start(&by_time, "files", "write_bytes", UNIT_BYTES);
    AUTO_LEDGER struct ledger calls = ledger_start(&by_time, "files", "calls", UNIT_COUNT);
    AUTO_FREE long *item_of_file = items_of_files(&facts->files, table);
    AUTO_FREE struct stack_work *works = file_work_by_stack(&facts->running.profile);
    long unknown = live_table_item(table, TEXTS(FILES_NOT_COUNTED));
    struct file_scan scan = {facts, item_of_file, unknown,  works, &wait,
                             &cpu,  &read,        &written, &calls};
    TRY(samples_scan(facts->run, facts->running.seconds.count,
                     LEDGER_SAMPLE_COLUMNS | COLUMN(STACK_SAMPLE_FILE), add_sample, &scan));
    return recording_scan(&facts->run->recording, TABLE_FILE_SAMPLES, ALL_COLUMNS, add_counts,
                          &scan);
}

struct error *page_add_files(const struct run_page *on)
{
    const struct file_costs *costs = &on->facts->files;
    if (!costs->has_counts && !costs->times.count)
        return NULL;
    struct request request = *on->request;
    request.by = NULL;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(ask_files(&request, &answer));
    json_t *list = live_section_add(on->page, "files", "Files", &answer);
    AUTO_LIVE_TABLE struct live_table table;
    live_table_add(list, "files", answer.main, TEXTS("path"), &table);
    return add_ledgers(on, &table);
}
