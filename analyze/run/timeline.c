#include "analyze/run/timeline.h"

#include <math.h>

#include "proc/base/text.h"

#define TIMELINE_COLUMNS                                                                     \
    (COLUMN(TREE_TIME) | COLUMN(METRIC_CPU) | COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE) | \
     COLUMN(METRIC_SYSCALL_READ) | COLUMN(METRIC_SYSCALL_WRITE))

static void add_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct timeline *timeline = context;
    const union cell *previous = timeline->previous;
    double steps = (double)timeline->cores.count,
           step_s = (timeline->end_s - timeline->start_s) / steps;
    /* The interval that this row ends, in steps. */
    double from = (previous[TREE_TIME].number - timeline->start_s) / step_s,
           to = (row[TREE_TIME].number - timeline->start_s) / step_s;
    for (size_t i = from > 0 && from < steps ? (size_t)from : 0;
         to > from && from < steps && (double)i < fmin(to, steps); i++) {
        double per_s = (fmin(to, (double)i + 1) - fmax(from, (double)i)) / (to - from) / step_s;
        number_array *const rates[] = {&timeline->cores, &timeline->read_bytes_per_s,
                                       &timeline->write_bytes_per_s};
        static const enum metric counters[] = {METRIC_CPU, METRIC_SYSCALL_READ,
                                               METRIC_SYSCALL_WRITE};
        for (size_t k = 0; k < COUNT_OF(rates); k++)
            rates[k]->items[i] =
                known_sum(rates[k]->items[i],
                          (row[counters[k]].number - previous[counters[k]].number) * per_s);
        /* A level holds until the next sample, but a spike belongs to its own. */
        bool has_sample = to <= (double)i + 1 + 1e-6;
        double held = previous[METRIC_MEMORY].number - known_or(previous[METRIC_SPIKE].number, 0);
        double level =
            has_sample ? fmax(row[METRIC_MEMORY].number, row[METRIC_MEMORY].number > 0 ? 0 : held)
                       : held;
        timeline->memory_bytes.items[i] = fmax(timeline->memory_bytes.items[i], level);
    }
    memcpy(timeline->previous, row, sizeof timeline->previous);
}

struct error *timeline_read(const struct run *run, size_t steps, struct timeline *out)
{
    *out = (struct timeline){0};
    if (run->window.count) {
        out->start_s = fmax(0, run->window.items[0].start_s);
        out->end_s = fmin(run->wall_s, array_last(&run->window)->end_s);
    }
    number_array *const series[] = {&out->cores, &out->memory_bytes, &out->read_bytes_per_s,
                                    &out->write_bytes_per_s};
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
                         label_format("%.*f cores", 1 + (top < 0.95), top).text);
}

void timeline_draw_memory(const struct timeline *timeline, struct answer *answer)
{
    double top = largest(&timeline->memory_bytes);
    if (top > 0)
        answer_sparkline(answer, "Memory", &timeline->memory_bytes, top, human_bytes(top).text);
}

void timeline_draw_axis(const struct timeline *timeline, struct answer *answer)
{
    struct label start = human_seconds(timeline->start_s), end = human_seconds(timeline->end_s);
    AUTO_FREE char *axis = text_format("%s%*s", start.text,
                                       (int)(timeline->cores.count - strlen(start.text)), end.text);
    if (answer->sections.count && (*array_last(&answer->sections))->kind == SECTION_SPARKLINE)
        answer_sparkline(answer, "", &(number_array){0}, 0, axis);
}
