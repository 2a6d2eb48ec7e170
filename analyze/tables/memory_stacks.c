#include "analyze/tables/memory_stacks.h"

#include "analyze/tables/hot_table.h"
#include <math.h>

enum { DRAWN_STACKS = 3, DRAWN_DEPTH = 5, LISTED_STACKS = 20 };

/* Growth between two samples that was still held at the peak. */
struct rise {
    double start_s, end_s, bytes, cpu_s;
};

struct rises {
    ARRAY(struct rise) rises;
    double time_s, bytes;
};

struct attribution {
    const struct map *holders;
    double peak_time_s;
    struct map histories; /* by process */
    struct weights *weights;
    bool sharing_out; /* the second pass over the stacks */
};

/* What was freed is taken to be what came last. */
static void add_level(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct attribution *growth = context;
    uint64_t process = (uint64_t)cell_integer(row[SAMPLE_PROCESS]);
    double time_s = row[SAMPLE_TIME].number, bytes = row[METRIC_MEMORY].number;
    if (!map_pointer(growth->holders, process) || !(time_s <= growth->peak_time_s) || isnan(bytes))
        return;
    struct rises *history = map_pointer(&growth->histories, process);
    if (!history) {
        history = allocate(1, sizeof *history);
        map_set_pointer(&growth->histories, process, history);
    }
    if (bytes > history->bytes)
        *array_push(&history->rises) =
            (struct rise){history->time_s, time_s, bytes - history->bytes};
    for (double freed = history->bytes - bytes; freed > 0 && history->rises.count;) {
        struct rise *last = array_last(&history->rises);
        double taken = fmin(freed, last->bytes);
        freed -= taken;
        last->bytes -= taken;
        if (last->bytes <= 0)
            history->rises.count--;
    }
    history->time_s = time_s;
    history->bytes = bytes;
}

static int against_rise(const void *time_s, const void *item)
{
    const struct rise *rise = item;
    return *(const double *)time_s <= rise->start_s ? -1 : *(const double *)time_s > rise->end_s;
}

static void add_stack_sample(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct attribution *growth = context;
    struct weights *weights = growth->weights;
    const struct rises *history =
        map_pointer(&growth->histories, (uint64_t)cell_integer(row[STACK_SAMPLE_PROCESS]));
    long stack = row_number(row[STACK_SAMPLE_STACK], weights->seconds.count);
    double seconds = row[STACK_SAMPLE_SECONDS].number;
    if (!history || !history->rises.count || stack == NO_ROW ||
        row[STACK_SAMPLE_ACTIVITY].number != ACTIVITY_CPU || !(seconds > 0) ||
        !window_includes(&weights->run->window, row[STACK_SAMPLE_TIME].number))
        return;
    struct rise *rise = bsearch(&row[STACK_SAMPLE_TIME].number, history->rises.items,
                                history->rises.count, sizeof *rise, against_rise);
    if (rise && growth->sharing_out) {
        weights->seconds.items[stack] += rise->bytes * seconds / rise->cpu_s;
        weights->total_s += rise->bytes * seconds / rise->cpu_s;
    } else if (rise) {
        rise->cpu_s += seconds;
    }
}

/* Here the weights are bytes. */
static void add_stacks(const struct weights *weights, struct answer *answer)
{
    merged_stacks stacks = {0};
    call_tree_stacks(weights, false, DRAWN_DEPTH, &stacks);
    json_t *rows = json_list(answer->document, "growth_stacks");
    json_t *lines = answer_lines(
        answer,
        short_text_format("Running while it grew by %s", human_bytes(weights->total_s).text).text);
    for (size_t i = 0; i < stacks.count && i < LISTED_STACKS; i++) {
        json_t *row = json_add_object(rows);
        hot_set_stack(row, weights, stacks.items[i].stack, false);
        json_set_number(row, "bytes", round(stacks.items[i].seconds));
        if (i < DRAWN_STACKS && (!i || stacks.items[i].seconds > 0.05 * weights->total_s))
            hot_draw_stack(weights, &stacks.items[i], false, DRAWN_DEPTH, lines);
    }
    array_free(&stacks);
}

struct error *memory_stacks_add(const struct run *run, const struct map *holders,
                                double peak_time_s, struct answer *answer)
{
    AUTO_WEIGHTS struct weights weights;
    TRY(weights_start(run, &weights));
    struct attribution growth = {holders, peak_time_s, .weights = &weights};
    struct error *error = recording_scan(
        &run->recording, TABLE_PROCESS_SAMPLES,
        COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) | COLUMN(METRIC_MEMORY), add_level, &growth);
    for (int pass = 0; !error && pass < 2; pass++) {
        growth.sharing_out = pass;
        error = recording_scan(&run->recording, TABLE_STACK_SAMPLES, ALL_COLUMNS, add_stack_sample,
                               &growth);
    }
    if (!error)
        add_stacks(&weights, answer);
    for (size_t i = 0; i < growth.histories.capacity; i++)
        if (growth.histories.slots[i].value.pointer)
            array_free(&((struct rises *)growth.histories.slots[i].value.pointer)->rises);
    map_free_values(&growth.histories);
    return error;
}
