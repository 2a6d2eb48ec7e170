#include "analyze/model/usage_query.h"

#include <fnmatch.h>
#include <math.h>

#include "proc/base/text.h"

static struct error *scan(const struct run *run, column_set columns, struct usage *out)
{
    columns |= COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) | COLUMN(SAMPLE_FATE) |
               COLUMN(SAMPLE_UNSEEN_CPU) | COLUMN(METRIC_CPU);
    TRY(recording_scan(&run->recording, TABLE_PROCESSES,
                       out->grouping != USAGE_BY_ROLE ? ALL_COLUMNS : ~COLUMN(PROCESS_COMMAND),
                       usage_add, out));
    TRY(recording_scan(&run->recording, TABLE_PROCESS_SAMPLES, columns, usage_add, out));
    usage_finish(out);
    return NULL;
}

struct error *usage_query_read(const struct run *run, enum usage_grouping grouping,
                               column_set columns, struct usage *out)
{
    *out = (struct usage){.grouping = grouping,
                          .includes = run->narrowed ? window_includes : NULL,
                          .context = &run->window};
    return scan(run, columns, out);
}

struct follower {
    usage_step_visitor *visit;
    void *context;
};

static void take_step(void *context, struct usage_group *group, double time_s)
{
    const struct follower *follower = context;
    follower->visit(follower->context, group, time_s);
    metrics_set_unknown(group->counters, COUNTER_COUNT);
    group->unseen_cpu_s = 0;
    group->peak_memory_bytes = NAN;
}

struct error *usage_query_steps(const struct run *run, column_set columns,
                                usage_step_visitor *visit, void *context)
{
    struct usage usage = {.watch = take_step, .watcher = &(struct follower){visit, context}};
    struct error *error = scan(run, columns, &usage);
    usage_deinit(&usage);
    return error;
}

bool usage_query_counts(const struct run *run, const struct usage_group *group)
{
    return !run->role || text_equal(run->role, group->role) ||
           fnmatch(run->role, group->role, 0) == 0;
}

struct counter_sum {
    const window *window;
    enum metric counter;
    double time_s, last, total;
};

static void add_counter(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct counter_sum *sum = context;
    sum->total += known_or(row[sum->counter].number - sum->last, 0) *
                  window_share(sum->window, sum->time_s, row[TREE_TIME].number);
    sum->time_s = row[TREE_TIME].number;
    sum->last = row[sum->counter].number;
}

struct error *usage_query_total(const struct run *run, enum metric counter, double *total)
{
    *total = summary_metric(run->summary, counter);
    if (run->role) {
        struct usage usage;
        struct error *error = usage_query_read(run, USAGE_BY_ROLE, COLUMN(counter), &usage);
        *total = 0;
        array_each (group, &usage.groups)
            if (usage_query_counts(run, group))
                *total += known_or(group->counters[counter], 0);
        usage_deinit(&usage);
        return error;
    }
    if (run->narrowed) {
        struct counter_sum sum = {&run->window, counter};
        TRY(recording_scan(&run->recording, TABLE_TREE, COLUMN(TREE_TIME) | COLUMN(counter),
                           add_counter, &sum));
        *total = sum.total;
    }
    return NULL;
}

struct error *usage_query_cpu(const struct run *run, double *cpu_s)
{
    return usage_query_total(run, METRIC_CPU, cpu_s);
}
