#include "analyze/model/samples.h"

struct scan {
    const struct run *run;
    size_t stack_count;
    sample_visitor *visit;
    void *context;
};

static void visit_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    const struct scan *scan = context;
    struct stack_sample sample;
    if (stack_sample_from_row(row, scan->stack_count, &sample) &&
        run_counts_process(scan->run, row[STACK_SAMPLE_PROCESS]))
        scan->visit(scan->context, &sample);
}

struct error *samples_scan(const struct run *run, size_t stack_count, column_set more,
                           sample_visitor *visit, void *context)
{
    struct scan scan = {run, stack_count, visit, context};
    column_set columns = more | COLUMN(STACK_SAMPLE_SECONDS) | COLUMN(STACK_SAMPLE_STACK) |
                         COLUMN(STACK_SAMPLE_ACTIVITY) | COLUMN(STACK_SAMPLE_FLAGS);
    if (run->narrowed)
        columns |= SAMPLE_TIME_COLUMNS;
    if (run->role)
        columns |= COLUMN(STACK_SAMPLE_PROCESS);
    return recording_scan(&run->recording, TABLE_STACK_SAMPLES, columns, visit_row, &scan);
}

struct error *samples_scan_tasks(const struct run *run, size_t stack_count, sample_visitor *visit,
                                 void *context)
{
    return recording_scan(&run->recording, TABLE_TASK_WAITS, ALL_COLUMNS, visit_row,
                          &(struct scan){run, stack_count, visit, context});
}
