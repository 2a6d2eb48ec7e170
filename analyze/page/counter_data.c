#include "analyze/page/counter_data.h"

#include "analyze/model/usage_query.h"
#include "analyze/page/ledger.h"

struct counter_scan {
    struct ledger *ledger;
    enum metric counter;
    double time_s, last;
};

static void add_tree_step(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct counter_scan *scan = context;
    double gain = row[scan->counter].number - scan->last;
    if (gain > 0)
        ledger_add(scan->ledger, 0, NO_OWNER, (struct stretch){scan->time_s, row[TREE_TIME].number},
                   gain);
    scan->time_s = row[TREE_TIME].number;
    scan->last = row[scan->counter].number;
}

static void add_role_step(void *context, const struct usage_group *group, double time_s)
{
    const struct counter_scan *scan = context;
    if (group->counters[scan->counter] > 0)
        ledger_add(scan->ledger, 0, choices_owner(scan->ledger->choices->all, group->role, NULL),
                   (struct stretch){time_s, time_s}, group->counters[scan->counter]);
}

struct error *counter_data_add(const struct run_choices *choices, const char *name,
                               enum metric counter)
{
    const struct run *run = choices->run;
    enum unit unit = metric_table[counter].unit;
    json_set_number(choices->entry, name, summary_metric(run->summary, counter));
    AUTO_LEDGER struct ledger tree = ledger_start(choices, name, "tree", unit);
    AUTO_LEDGER struct ledger roles = ledger_start(choices, name, "roles", unit);
    TRY(recording_scan(&run->recording, TABLE_TREE, COLUMN(TREE_TIME) | COLUMN(counter),
                       add_tree_step, &(struct counter_scan){&tree, counter}));
    return usage_query_steps(run, COLUMN(counter), add_role_step,
                             &(struct counter_scan){&roles, counter});
}
