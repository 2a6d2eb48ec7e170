#include "analyze/tables/memory_stacks.h"

#include <math.h>

#include "analyze/model/samples.h"
#include "analyze/tables/hot_table.h"

enum { MERGED_DEPTH = 5, LISTED_STACKS = 20 };
#define NOTABLE_FOLD_S 2.0
/* Less is what rounding leaves when paces are added and taken away again. */
#define LEAST_PACE 1e-9

/* Growth between two samples that was still held at the peak. */
struct rise {
    double start_s, end_s, bytes, cpu_s;
    /* A folded sample may cover thousands of rises, so it is not added to each in turn. */
    double pace_change;   /* in the CPU time a second that such samples give, from this rise on */
    double earlier_worth; /* of all the rises before it, in bytes for a pace of one core */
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
    double longest_fold_s;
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

static double bytes_per_cpu_s(const struct rise *rise)
{
    return rise->cpu_s > 0 ? rise->bytes / rise->cpu_s : 0;
}

/* The first pass counts each rise's CPU time, and the second gives the bytes that it earns. */
static double credit_rise(const struct attribution *growth, struct rise *rise, double seconds)
{
    if (growth->sharing_out)
        return seconds * bytes_per_cpu_s(rise);
    rise->cpu_s += seconds;
    return 0;
}

static double credit_moment(const struct attribution *growth, struct rises *history,
                            const struct stack_sample *sample)
{
    struct rise *rises = history->rises.items;
    size_t at = bisect(i, 0, history->rises.count, rises[i].end_s < sample->end_s);
    if (at == history->rises.count || sample->end_s <= rises[at].start_s ||
        !window_includes(&growth->weights->run->window, sample->end_s))
        return 0;
    return credit_rise(growth, &rises[at], sample->seconds);
}

static double overlap_s(const struct rise *rise, const struct stack_sample *sample)
{
    return fmin(rise->end_s, sample->end_s) - fmax(rise->start_s, sample->start_s);
}

/* A folded sample is taken to be spread evenly over its stretch. */
static double credit_stretch(struct attribution *growth, struct rises *history,
                             const struct stack_sample *sample)
{
    struct rise *rises = history->rises.items;
    size_t first = bisect(i, 0, history->rises.count, rises[i].end_s <= sample->start_s);
    size_t end = bisect(i, first, history->rises.count, rises[i].start_s < sample->end_s);
    double length_s = sample->end_s - sample->start_s;
    double pace = sample->seconds / length_s *
                  window_share(&growth->weights->run->window, sample->start_s, sample->end_s);
    if (first == end || !(pace > 0))
        return 0;
    growth->longest_fold_s = fmax(growth->longest_fold_s, length_s);
    size_t last = end - 1;
    double bytes = credit_rise(growth, &rises[first], pace * overlap_s(&rises[first], sample));
    if (last == first)
        return bytes;
    bytes += credit_rise(growth, &rises[last], pace * overlap_s(&rises[last], sample));
    if (growth->sharing_out)
        return bytes + pace * (rises[last].earlier_worth - rises[first + 1].earlier_worth);
    rises[first + 1].pace_change += pace;
    rises[last].pace_change -= pace;
    return 0;
}

/* Between the two passes. */
static void settle(struct rises *history)
{
    double pace = 0, worth = 0;
    array_each (rise, &history->rises) {
        double length_s = rise->end_s - rise->start_s;
        pace += rise->pace_change;
        if (pace > LEAST_PACE)
            rise->cpu_s += pace * length_s;
        rise->earlier_worth = worth;
        worth += length_s * bytes_per_cpu_s(rise);
    }
}

static void add_stack_sample(void *context, const struct stack_sample *sample)
{
    struct attribution *growth = context;
    struct weights *weights = growth->weights;
    struct rises *history = map_pointer(&growth->histories, (uint64_t)sample->process);
    if (!history || sample->activity != ACTIVITY_CPU)
        return;
    /* Even one that fills its stretch may reach over several rises. */
    bool is_stretch = weights->run->folded && sample->end_s > sample->start_s;
    double bytes = is_stretch ? credit_stretch(growth, history, sample)
                              : credit_moment(growth, history, sample);
    weights->seconds.items[sample->stack] += bytes;
    weights->total_s += bytes;
}

/* Here the weights are bytes. */
static void add_stacks(const struct weights *weights, struct answer *answer)
{
    merged_stacks stacks = {0};
    call_tree_stacks(weights, false, MERGED_DEPTH, &stacks);
    json_t *rows = json_list(answer->document, "growth_stacks");
    for (size_t i = 0; i < stacks.count && i < LISTED_STACKS; i++) {
        json_t *row = json_add_object(rows);
        hot_set_stack(row, weights, stacks.items[i].stack, false);
        json_set_number(row, "bytes", round(stacks.items[i].seconds));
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
    column_set columns = SAMPLE_TIME_COLUMNS | COLUMN(STACK_SAMPLE_PROCESS);
    if (!error)
        error = samples_scan(run, weights.seconds.count, columns, add_stack_sample, &growth);
    for (size_t i = 0; i < growth.histories.capacity; i++)
        if (growth.histories.slots[i].value.pointer)
            settle(growth.histories.slots[i].value.pointer);
    growth.sharing_out = true;
    if (!error)
        error = samples_scan(run, weights.seconds.count, columns, add_stack_sample, &growth);
    if (!error)
        add_stacks(&weights, answer);
    if (growth.longest_fold_s > NOTABLE_FOLD_S)
        answer_warn(answer, "folded-growth",
                    "samples were folded over up to %s, so the growth_stacks ran within that time "
                    "of the growth, and perhaps not during it",
                    human_seconds(growth.longest_fold_s).text);
    for (size_t i = 0; i < growth.histories.capacity; i++)
        if (growth.histories.slots[i].value.pointer)
            array_free(&((struct rises *)growth.histories.slots[i].value.pointer)->rises);
    map_free_values(&growth.histories);
    return error;
}
