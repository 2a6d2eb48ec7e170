#include "analyze/model/budget_proc.h"

struct last_row {
    double time_s, cpu_s, queued_s, unseen_s;
    bool was_stalled;
};

struct scan {
    const struct run *run;
    sample_visitor *visit;
    void *context;
    struct last_row *last; /* by process */
    double time_s, previous_time_s;
};

static double advance(double *last, double value)
{
    double change = known_or(value - *last, 0);
    *last = known_or(value, *last);
    return fmax(0, change);
}

static void pass_on(const struct scan *scan, struct stack_sample sample, enum activity activity,
                    double seconds)
{
    sample.activity = activity;
    sample.seconds = seconds;
    if (seconds > 0 && isfinite(seconds))
        scan->visit(scan->context, &sample);
}

static void visit_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct scan *scan = context;
    long process = row_number(row[SAMPLE_PROCESS], scan->run->processes.count);
    double now_s = row[SAMPLE_TIME].number;
    if (process == NO_ROW || !isfinite(now_s))
        return;
    if (now_s > scan->time_s) {
        scan->previous_time_s = scan->time_s;
        scan->time_s = now_s;
    }
    struct last_row *last = &scan->last[process];
    double cpu_s = advance(&last->cpu_s, row[METRIC_CPU].number);
    double queued_s = advance(&last->queued_s, row[METRIC_RUNQUEUE_WAIT].number);
    double unseen_s = advance(&last->unseen_s, row[SAMPLE_UNSEEN_CPU].number);
    struct stack_sample sample = {.start_s = last->time_s,
                                  .end_s = now_s,
                                  .process = process,
                                  .stack = NO_ROW,
                                  .file = NO_ROW,
                                  .peer = NO_ROW};
    if (last->was_stalled)
        pass_on(scan, sample, ACTIVITY_FILE, now_s - last->time_s);
    /* A process gets a row only when it has run, so it did so shortly before this one. */
    sample.start_s = fmax(last->time_s, now_s - cpu_s - queued_s - unseen_s);
    if (!(last->time_s > 0) && row[METRIC_THREADS].number > 1)
        sample.start_s = fmax(sample.start_s, scan->previous_time_s);
    pass_on(scan, sample, ACTIVITY_CPU, cpu_s);
    pass_on(scan, sample, ACTIVITY_RUNQUEUE, queued_s);
    pass_on(scan, sample, ACTIVITY_CHILD, unseen_s);
    last->time_s = now_s;
    last->was_stalled =
        row[METRIC_STALLED_THREADS].number > 0 && row[SAMPLE_FATE].number == FATE_ALIVE;
}

struct error *budget_proc_scan(const struct run *run, sample_visitor *visit, void *context)
{
    AUTO_FREE struct last_row *last = allocate(run->processes.count, sizeof *last);
    struct scan scan = {run, visit, context, last};
    column_set columns = COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) | COLUMN(SAMPLE_UNSEEN_CPU) |
                         COLUMN(METRIC_CPU) | COLUMN(METRIC_RUNQUEUE_WAIT) |
                         COLUMN(METRIC_THREADS) | COLUMN(METRIC_STALLED_THREADS) |
                         COLUMN(SAMPLE_FATE);
    TRY(recording_scan(&run->recording, TABLE_PROCESS_SAMPLES, columns, visit_row, &scan));
    for (size_t process = 0; process < run->processes.count; process++) {
        struct stack_sample rest = {.start_s = last[process].time_s,
                                    .end_s = run->wall_s,
                                    .process = (long)process,
                                    .stack = NO_ROW,
                                    .file = NO_ROW,
                                    .peer = NO_ROW};
        if (last[process].was_stalled)
            pass_on(&scan, rest, ACTIVITY_FILE, rest.end_s - rest.start_s);
    }
    return NULL;
}
