#include "analyze/model/timeline.h"

#include <math.h>

#include "proc/base/text.h"

#define TIMELINE_COLUMNS                                                                     \
    (COLUMN(TREE_TIME) | COLUMN(METRIC_CPU) | COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE) | \
     COLUMN(METRIC_SYSCALL_READ) | COLUMN(METRIC_SYSCALL_WRITE))

/* The interval between two rows, in steps. */
struct reach {
    double from, to;
    size_t first, end;
};

static struct reach reach_of(const struct timeline *timeline, const union cell *earlier,
                             const union cell *row)
{
    double steps = (double)timeline->cores.count,
           step_s = (timeline->end_s - timeline->start_s) / steps;
    struct reach reach = {(earlier[TREE_TIME].number - timeline->start_s) / step_s,
                          (row[TREE_TIME].number - timeline->start_s) / step_s};
    if (reach.to > reach.from) {
        reach.first = (size_t)fmin(fmax(reach.from, 0), steps);
        reach.end = (size_t)fmin(fmax(ceil(reach.to), 0), steps);
    }
    return reach;
}

static void add_rates(struct timeline *timeline, const union cell *row)
{
    static const enum metric counters[] = {METRIC_CPU, METRIC_SYSCALL_READ, METRIC_SYSCALL_WRITE};
    number_array *const series[] = {&timeline->cores, &timeline->read_bytes_per_s,
                                    &timeline->write_bytes_per_s};
    const union cell *earlier = timeline->counted;
    double length_s = row[TREE_TIME].number - earlier[TREE_TIME].number,
           left_s = timeline->last_s - row[TREE_TIME].number, rates[3];
    bool is_first = isnan(length_s), is_last = !(left_s > 2e-6);
    if (!is_first && !is_last && fmin(length_s, left_s) < SHORTEST_RATE_S)
        return;
    struct reach reach = reach_of(timeline, earlier, row);
    for (size_t i = reach.first; i < reach.end; i++) {
        for (size_t k = 0; k < COUNT_OF(series); k++) {
            rates[k] = (row[counters[k]].number - earlier[counters[k]].number) / length_s;
            series[k]->items[i] =
                known_sum(series[k]->items[i],
                          rates[k] * (fmin(reach.to, (double)i + 1) - fmax(reach.from, (double)i)));
        }
        if (reach.to - reach.from < 0.75) {
            timeline->peak_cores.items[i] = fmax(timeline->peak_cores.items[i], rates[0]);
            timeline->peak_bytes_per_s.items[i] =
                fmax(timeline->peak_bytes_per_s.items[i], rates[1] + rates[2]);
        }
    }
    memcpy(timeline->counted, row, sizeof timeline->counted);
}

/* A level holds until the next sample, but a spike belongs to its own. */
static void add_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct timeline *timeline = context;
    const union cell *previous = timeline->previous;
    double held = previous[METRIC_MEMORY].number - known_or(previous[METRIC_SPIKE].number, 0),
           now = row[METRIC_MEMORY].number;
    struct reach reach = reach_of(timeline, previous, row);
    for (size_t i = reach.first; i < reach.end; i++) {
        bool sampled_in_step = reach.to <= (double)i + 1.01 && now > 0;
        timeline->memory_bytes.items[i] =
            fmax(timeline->memory_bytes.items[i], sampled_in_step ? now : held);
    }
    memcpy(timeline->previous, row, sizeof timeline->previous);
    timeline->samples++;
    add_rates(timeline, row);
}

struct error *timeline_read(const struct run *run, size_t steps, struct timeline *out)
{
    return timeline_read_over(run, run_extent(run), steps, out);
}

struct error *timeline_read_over(const struct run *run, struct stretch extent, size_t steps,
                                 struct timeline *out)
{
    *out = (struct timeline){.last_s = run->wall_s};
    schema_blank_row(TABLE_TREE, out->counted);
    out->start_s = extent.start_s;
    out->end_s = extent.end_s;
    number_array *const series[] = {
        &out->cores,      &out->memory_bytes,    &out->read_bytes_per_s, &out->write_bytes_per_s,
        &out->peak_cores, &out->peak_bytes_per_s};
    for (size_t i = 0; i < COUNT_OF(series); i++) {
        array_extend(series[i], steps);
        metrics_set_unknown(series[i]->items, steps);
    }
    schema_blank_row(TABLE_TREE, out->previous);
    return out->end_s > out->start_s
               ? recording_scan(&run->recording, TABLE_TREE, TIMELINE_COLUMNS, add_row, out)
               : NULL;
}

void timeline_deinit(struct timeline *timeline)
{
    array_free(&timeline->cores);
    array_free(&timeline->peak_cores);
    array_free(&timeline->peak_bytes_per_s);
    array_free(&timeline->memory_bytes);
    array_free(&timeline->read_bytes_per_s);
    array_free(&timeline->write_bytes_per_s);
}

static double largest(const number_array *values)
{
    double top = NAN;
    array_each (value, values)
        top = fmax(top, *value);
    return top;
}

/* Against one core at least, so that an idle job looks idle. */
void timeline_draw_cpu(const struct timeline *timeline, struct answer *answer)
{
    double top = largest(&timeline->cores);
    if (!isnan(top))
        answer_sparkline(answer, "CPU", &timeline->cores, fmax(top, 1),
                         short_text_format("%.*f cores", top < 0.95 ? 2 : 1, top).text);
}

void timeline_draw_memory(const struct timeline *timeline, struct answer *answer)
{
    double top = largest(&timeline->memory_bytes);
    if (top > 0)
        answer_sparkline(answer, "Memory", &timeline->memory_bytes, top, human_bytes(top).text);
}

void timeline_draw_axis(const struct timeline *timeline, struct answer *answer)
{
    struct short_text start = human_seconds(timeline->start_s),
                      end = human_seconds(timeline->end_s);
    AUTO_FREE char *axis = text_format("%s%*s", start.text,
                                       (int)(timeline->cores.count - strlen(start.text)), end.text);
    if (answer->sections.count && (*array_last(&answer->sections))->kind == SECTION_SPARKLINE)
        answer_sparkline(answer, "", &(number_array){0}, 0, axis);
}
