#include "writer/reduce/fold.h"

#include <math.h>

/* These bound the memory, to about 32 and 80 MiB. */
enum { EDGE_LIMIT = 4 << 20, HELD_LIMIT = 750000 };
#define SHORTEST_STRETCH_S 1.0

void fold_init(struct fold *fold, double row_allowance, double idle_below_percent)
{
    *fold = (struct fold){.row_allowance = row_allowance};
    phases_init(&fold->phases, idle_below_percent);
}

void fold_deinit(struct fold *fold)
{
    phases_deinit(&fold->phases);
    array_free(&fold->edges);
    array_free(&fold->held);
    map_deinit(&fold->index);
}

static void add_edge(struct fold *fold, double time_s)
{
    if (fold->edges.count == EDGE_LIMIT)
        fold->has_too_many_edges = true;
    else if (isfinite(time_s))
        *array_push(&fold->edges) = time_s;
}

void fold_survey(void *context, enum table_id table, const union cell *row)
{
    struct fold *fold = context;
    struct stack_sample sample;
    if (table == TABLE_TREE) {
        phases_add(&fold->phases, table, row);
    } else if (table == TABLE_SPANS) {
        add_edge(fold, row[SPAN_TIME].number - row[SPAN_DURATION].number);
        add_edge(fold, row[SPAN_TIME].number);
    } else if (table == TABLE_STACK_SAMPLES && stack_sample_from_row(row, INT32_MAX, &sample)) {
        fold->total_s += sample.seconds;
        fold->end_s = fmax(fold->end_s, sample.end_s);
    }
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

bool fold_start(struct fold *fold, struct row_sink out)
{
    phases_finish(&fold->phases);
    array_each (phase, &fold->phases.found)
        add_edge(fold, phase->end_s);
    array_sort(&fold->edges, ascending);
    fold->out = out;
    return !fold->has_too_many_edges;
}

static void pass_on(const struct fold *fold, struct stack_sample *sample)
{
    union cell row[STACK_SAMPLE_COLUMNS];
    stack_sample_to_row(sample, row);
    fold->out.visit(fold->out.context, TABLE_STACK_SAMPLES, row);
    sample->seconds = 0;
}

void fold_finish(struct fold *fold)
{
    array_each (sample, &fold->held)
        if (sample->seconds > 0)
            pass_on(fold, sample);
    fold->held.count = 0;
    map_deinit(&fold->index);
}

/* A stretch ends once it has lasted long enough to pay for the rows that it will make. */
static void end_stretch_if_due(struct fold *fold, double now_s)
{
    double length_s = now_s - fold->held_since_s;
    double rows_earned = fold->row_allowance * length_s / fold->end_s;
    bool is_paid_for = length_s >= SHORTEST_STRETCH_S && rows_earned >= (double)fold->held.count;
    if (is_paid_for || fold->held.count == HELD_LIMIT) {
        fold_finish(fold);
        fold->held_since_s = now_s;
    }
}

/* Which gap between edges the sample lies in, or -1 if it touches one. */
static long segment_of(const struct fold *fold, const struct stack_sample *sample)
{
    const number_array *edges = &fold->edges;
    size_t next = bisect(i, 0, edges->count, edges->items[i] < sample->start_s);
    bool touches = next < edges->count && edges->items[next] <= sample->end_s;
    return touches ? -1 : (long)next;
}

static uint64_t key_of(const struct stack_sample *sample, long segment)
{
    const int32_t parts[] = {(int32_t)sample->process,
                             sample->tid,
                             (int32_t)sample->stack,
                             (int32_t)sample->file,
                             (int32_t)sample->peer,
                             (int32_t)segment,
                             (int32_t)(sample->flags << 8 | sample->activity)};
    return hash_bytes(parts, sizeof parts);
}

static struct stack_sample *join(struct fold *fold, const struct stack_sample *sample, long segment)
{
    uint64_t key = key_of(sample, segment);
    size_t position = map_number(&fold->index, key);
    if (!position) {
        array_extend(&fold->held, fold->held.count + 1);
        position = fold->held.count;
        map_set_number(&fold->index, key, position);
    }
    struct stack_sample *held = &fold->held.items[position - 1];
    if (held->seconds == 0) {
        *held = *sample;
    } else {
        held->start_s = fmin(held->start_s, sample->start_s);
        held->end_s = fmax(held->end_s, sample->end_s);
        held->seconds += sample->seconds;
        held->wakeups += sample->wakeups;
    }
    return held;
}

void fold_add(void *context, enum table_id table, const union cell *row)
{
    struct fold *fold = context;
    struct stack_sample sample;
    bool is_sample = table == TABLE_STACK_SAMPLES && stack_sample_from_row(row, INT32_MAX, &sample);
    long segment = is_sample ? segment_of(fold, &sample) : -1;
    if (segment < 0) {
        fold->out.visit(fold->out.context, table, row);
        return;
    }
    end_stretch_if_due(fold, sample.end_s);
    struct stack_sample *held = join(fold, &sample, segment);
    double heavy_s = fold->total_s / (fold->row_allowance / 2);
    if (held->seconds >= heavy_s)
        pass_on(fold, held);
}
