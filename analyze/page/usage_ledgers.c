/* What lets the tables of roles and of threads follow the selection. */
#include "analyze/model/usage_query.h"
#include "analyze/page/live_table.h"
#include "analyze/page/sections.h"
#include "analyze/tables/procs.h"
#include "proc/base/text.h"

static struct error *ask_by(const struct run_page *on, const char *by, struct answer *answer)
{
    struct request request = *on->request;
    request.by = by;
    answer_init(answer);
    return ask_procs(&request, answer);
}

struct role_scan {
    struct choices *choices;
    const struct live_table *table;
    struct ledger *cpu, *memory, *read, *written;
};

static void add_role_step(void *context, const struct usage_group *group, double time_s)
{
    const struct role_scan *scan = context;
    long item = live_table_item(scan->table, TEXTS(group->role));
    long owner = choices_owner(scan->choices, group->role, NULL);
    ledger_add_gain(scan->cpu, item, owner, time_s, group->counters[METRIC_CPU]);
    ledger_add_gain(scan->read, item, owner, time_s, group->counters[METRIC_SYSCALL_READ]);
    ledger_add_gain(scan->written, item, owner, time_s, group->counters[METRIC_SYSCALL_WRITE]);
    if (item != OTHER_ITEMS)
        ledger_add_gain(scan->memory, item, owner, time_s, group->peak_memory_bytes);
    if (group->unseen_cpu_s > 0) {
        AUTO_FREE char *unseen = text_format(PROCS_UNSEEN_FORMAT, group->role);
        long row = live_table_item(scan->table, TEXTS(unseen));
        if (row != OTHER_ITEMS)
            ledger_add_gain(scan->cpu, row, owner, time_s, group->unseen_cpu_s);
    }
}

/* A process is sampled only when it has run, and one that merely lives has a row too. */
static struct error *add_lives(const struct run_choices *choices, const struct live_table *table)
{
    AUTO_LEDGER struct ledger lives = ledger_start(choices, "roles", "life_s", UNIT_SECONDS);
    struct usage usage;
    struct error *error = usage_query_read(choices->run, USAGE_BY_ROLE, 0, &usage);
    array_each (group, &usage.groups) {
        struct stretch life = {group->start_s, known_or(group->end_s, choices->run->wall_s)};
        ledger_add(&lives, live_table_item(table, TEXTS(group->role)), NO_OWNER, life,
                   life.end_s - life.start_s);
    }
    usage_deinit(&usage);
    return error;
}

struct error *page_add_role_ledgers(const struct run_page *on)
{
    const struct run_choices *choices = on->choices;
    json_t *section = run_page_following(on, "roles");
    if (!section)
        return NULL;
    AUTO_ANSWER struct answer answer;
    TRY(ask_by(on, "role", &answer));
    AUTO_LIVE_TABLE struct live_table table;
    live_table_add(json_list(section, "live"), "roles", answer.main, TEXTS("role"), &table);
    TRY(add_lives(choices, &table));
    AUTO_LEDGER struct ledger cpu = ledger_start(choices, "roles", "cpu_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger memory =
        ledger_start(choices, "roles", "peak_memory_bytes", UNIT_BYTES);
    AUTO_LEDGER struct ledger read =
        ledger_start(choices, "roles", "syscall_read_bytes", UNIT_BYTES);
    AUTO_LEDGER struct ledger written =
        ledger_start(choices, "roles", "syscall_write_bytes", UNIT_BYTES);
    memory.keeps_highest = true;
    return usage_query_steps(
        choices->run,
        PROCS_MEMORY_COLUMNS | COLUMN(METRIC_SYSCALL_READ) | COLUMN(METRIC_SYSCALL_WRITE),
        add_role_step, &(struct role_scan){choices->all, &table, &cpu, &memory, &read, &written});
}

struct thread_scan {
    const struct run_choices *choices;
    const struct live_table *table;
    struct ledger *cpu, *wakeups, *queued;
};

static void add_thread_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    const struct thread_scan *scan = context;
    const struct run_process *process = run_process_at(scan->choices->run, row[THREAD_PROCESS]);
    if (!process)
        return;
    AUTO_FREE char *kind = thread_kind(row[THREAD_NAME].text);
    long item = live_table_item(scan->table, TEXTS(kind, process->role));
    long owner = choices_owner(scan->choices->all, process->role, kind);
    double time_s = row[THREAD_TIME].number;
    ledger_add_gain(scan->cpu, item, owner, time_s, row[THREAD_CPU].number);
    ledger_add_gain(scan->wakeups, item, owner, time_s, row[THREAD_WAKEUPS].number);
    ledger_add_gain(scan->queued, item, owner, time_s, row[THREAD_RUNQUEUE_WAIT].number);
}

struct error *page_add_thread_ledgers(const struct run_page *on)
{
    const struct run_choices *choices = on->choices;
    json_t *section = run_page_following(on, "threads");
    if (!section)
        return NULL;
    AUTO_ANSWER struct answer answer;
    TRY(ask_by(on, "thread", &answer));
    AUTO_LIVE_TABLE struct live_table table;
    live_table_add(json_list(section, "live"), "threads", answer.main, TEXTS("thread", "process"),
                   &table);
    AUTO_LEDGER struct ledger cpu = ledger_start(choices, "threads", "cpu_s", UNIT_SECONDS);
    AUTO_LEDGER struct ledger wakeups =
        ledger_start(choices, "threads", "voluntary_switches", UNIT_COUNT);
    AUTO_LEDGER struct ledger queued =
        ledger_start(choices, "threads", "runqueue_wait_s", UNIT_SECONDS);
    return recording_scan(&choices->run->recording, TABLE_THREADS, ALL_COLUMNS, add_thread_row,
                          &(struct thread_scan){choices, &table, &cpu, &wakeups, &queued});
}
