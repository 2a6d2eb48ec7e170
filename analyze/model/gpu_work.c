#include "analyze/model/gpu_work.h"

struct reading {
    window working;
    double last_s;
};

static void add_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct reading *reading = context;
    double time_s = row[TREE_TIME].number;
    if (!(time_s > reading->last_s))
        return;
    if (row[TREE_GPU_MOST].number > QUIET_GPU_SHARE) {
        if (!reading->working.count || array_last(&reading->working)->end_s < reading->last_s)
            array_push(&reading->working)->start_s = reading->last_s;
        array_last(&reading->working)->end_s = time_s;
    }
    reading->last_s = time_s;
}

struct error *budget_without_gpu_work(const struct budget *budget, struct budget *out)
{
    *out = *budget;
    memset(&out->parts, 0, sizeof out->parts);
    array_each (part, &budget->parts)
        *array_push(&out->parts) = *part;
    if (!budget->cells.all.count)
        return NULL;
    struct reading reading = {0};
    struct error *error =
        recording_scan(&budget->run->recording, TABLE_TREE,
                       COLUMN(TREE_TIME) | COLUMN(TREE_GPU_MOST), add_row, &reading);
    double start_s = run_extent(budget->run).start_s, step_s = budget->cells.step_s;
    array_each (cell, &budget->cells.all) {
        struct budget_part *part = &out->parts.items[cell->item];
        double from_s = start_s + (double)cell->step * step_s;
        double seconds = fmin(
            part->seconds, cell->seconds * window_share(&reading.working, from_s, from_s + step_s));
        part->seconds -= seconds;
        out->cause_s[part->cause] -= seconds;
    }
    array_free(&reading.working);
    return error;
}
