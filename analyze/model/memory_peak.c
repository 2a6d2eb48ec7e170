#include "analyze/model/memory_peak.h"

#include <math.h>

static void find_peak(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct memory_peak *peak = context;
    if (!(row[METRIC_MEMORY].number > known_or(peak->values[METRIC_MEMORY], 0)) ||
        !window_includes(&peak->run->window, row[TREE_TIME].number))
        return;
    peak->time_s = row[TREE_TIME].number;
    for (int i = 0; i < SERIES_COUNT; i++)
        peak->values[i] = row[i].number;
}

/* The chosen roles' gauges, summed as their rows go by. */
struct role_sum {
    struct memory_peak *peak;
    struct map last; /* a process's row to its gauges */
    union cell row[TREE_COLUMNS];
};

static void find_role_peak(void *context, enum table_id table, const union cell *row)
{
    struct role_sum *sum = context;
    if (!run_counts_process(sum->peak->run, row[SAMPLE_PROCESS]))
        return;
    if (row[SAMPLE_TIME].number != sum->row[TREE_TIME].number) {
        find_peak(sum->peak, table, sum->row);
        sum->row[METRIC_MEMORY].number -= sum->row[METRIC_SPIKE].number;
        sum->row[METRIC_SPIKE].number = 0;
    }
    sum->row[TREE_TIME] = row[SAMPLE_TIME];
    uint64_t process = (uint64_t)cell_integer(row[SAMPLE_PROCESS]);
    double *last = map_pointer(&sum->last, process);
    if (!last) {
        last = allocate(SERIES_COUNT, sizeof *last);
        map_set_pointer(&sum->last, process, last);
    }
    for (int i = METRIC_MEMORY; i < METRIC_THREADS; i++) {
        sum->row[i].number = known_sum(sum->row[i].number, row[i].number - last[i]);
        last[i] = known_or(row[i].number, last[i]);
    }
    last[METRIC_MEMORY] -= last[METRIC_SPIKE];
    last[METRIC_SPIKE] = 0;
    if (row[SAMPLE_FATE].number != FATE_ALIVE) {
        map_remove(&sum->last, process);
        free(last);
    }
}

struct error *memory_peak_find(const struct run *run, struct memory_peak *peak)
{
    *peak = (struct memory_peak){.run = run, .time_s = NAN};
    metrics_set_unknown(peak->values, SERIES_COUNT);
    if (!run->role)
        return recording_scan(&run->recording, TABLE_TREE, MEMORY_COLUMNS | COLUMN(TREE_TIME),
                              find_peak, peak);
    struct role_sum sum = {peak};
    schema_blank_row(TABLE_TREE, sum.row);
    sum.row[METRIC_SPIKE].number = 0;
    struct error *error = recording_scan(&run->recording, TABLE_PROCESS_SAMPLES,
                                         PROCESS_MEMORY_COLUMNS, find_role_peak, &sum);
    find_peak(peak, TABLE_TREE, sum.row);
    map_free_values(&sum.last);
    return error;
}

double memory_peak_bytes(const struct memory_peak *peak)
{
    const struct run *run = peak->run;
    return run->narrowed || run->role ? peak->values[METRIC_MEMORY]
                                      : summary_metric(run->summary, METRIC_PEAK_MEMORY);
}
