#include "analyze/model/role_series.h"

#include <math.h>

#include "analyze/model/steps.h"
#include "analyze/model/usage_query.h"

#define USED_COLUMNS                                                                   \
    (COLUMN(METRIC_CPU) | COLUMN(METRIC_SYSCALL_READ) | COLUMN(METRIC_SYSCALL_WRITE) | \
     COLUMN(METRIC_MEMORY) | COLUMN(METRIC_SPIKE) | COLUMN(METRIC_RSS) |               \
     COLUMN(METRIC_HIGH_WATER))

static const enum metric counters[ROLE_RATES] = {METRIC_CPU, METRIC_SYSCALL_READ,
                                                 METRIC_SYSCALL_WRITE};

/* What a role's series have been given so far. */
struct progress {
    double counters[ROLE_RATES], held_bytes;
    size_t step;
};

struct role_scan {
    double length_s;
    size_t steps;
    role_series_list *list;
    struct progress *progress;
    struct names roles; /* numbered as in the list */
    /* Times of the tree's samples: the first and last in each step. A process has a row only when
     * it has changed, so these say since when it can have done so. */
    number_array moments;
    struct usage usage;
};

static size_t step_at(const struct role_scan *scan, double time_s)
{
    return steps_index(scan->steps, scan->length_s, time_s);
}

static void add_moment(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct role_scan *scan = context;
    number_array *moments = &scan->moments;
    double time_s = row[TREE_TIME].number;
    if (!(time_s - *array_last(moments) >= SHORTEST_RATE_S) ||
        scan->length_s - time_s < SHORTEST_RATE_S)
        return;
    if (moments->count > 1 &&
        step_at(scan, moments->items[moments->count - 2]) == step_at(scan, time_s))
        moments->count--;
    *array_push(moments) = time_s;
}

static struct stretch interval_at(const struct role_scan *scan, double time_s)
{
    const number_array *moments = &scan->moments;
    size_t end = bisect(i, 1, moments->count - 1, moments->items[i] < time_s);
    return (struct stretch){moments->items[end - 1], moments->items[end]};
}

static void raise_step(struct role_series *series, size_t step, double bytes)
{
    series->memory_bytes.items[step] = fmax(series->memory_bytes.items[step], bytes);
}

static void hold_until(struct role_series *series, struct progress *progress, size_t step)
{
    while (progress->step < step)
        raise_step(series, ++progress->step, progress->held_bytes);
}

/* Passes on what the rows of the last moment changed. A level holds until the next sample, but a
 * spike belongs to its own. */
static void close_moment(struct role_scan *scan)
{
    double time_s = scan->usage.time_s;
    array_each (touched, &scan->usage.touched) {
        struct usage_group *group = &scan->usage.groups.items[*touched];
        size_t index;
        if (!names_find(&scan->roles, group->role, &index))
            continue;
        struct role_series *series = &scan->list->items[index];
        struct progress *progress = &scan->progress[index];
        for (size_t k = 0; k < ROLE_RATES; k++) {
            double total = known_or(group->counters[counters[k]], 0);
            steps_spread(&series->rates[k], scan->length_s, interval_at(scan, time_s),
                         total - progress->counters[k]);
            progress->counters[k] = total;
        }
        hold_until(series, progress, step_at(scan, time_s));
        raise_step(series, progress->step,
                   fmax(group->peak_memory_bytes, group->memory_bytes + group->spike_bytes));
        progress->held_bytes = group->memory_bytes;
        group->peak_memory_bytes = NAN;
        group->spike_bytes = 0;
    }
}

static void add_sample(void *context, enum table_id table, const union cell *row)
{
    struct role_scan *scan = context;
    if (row[SAMPLE_TIME].number != scan->usage.time_s)
        close_moment(scan);
    usage_add(&scan->usage, table, row);
}

static void add_role(struct role_scan *scan, const char *role, const struct usage_group *group)
{
    names_intern(&scan->roles, role);
    struct role_series *series = array_push(scan->list);
    *series = (struct role_series){role, group->counters[METRIC_CPU], group->peak_memory_bytes};
    for (size_t k = 0; k < ROLE_RATES; k++) {
        array_extend(&series->rates[k], scan->steps);
        if (isnan(group->counters[counters[k]]))
            metrics_set_unknown(series->rates[k].items, scan->steps);
    }
    array_extend(&series->memory_bytes, scan->steps);
}

static struct error *scan_samples(const struct run *run, struct role_scan *scan)
{
    *array_push(&scan->moments) = 0;
    TRY(recording_scan(&run->recording, TABLE_TREE, COLUMN(TREE_TIME), add_moment, scan));
    *array_push(&scan->moments) = scan->length_s;
    TRY(recording_scan(&run->recording, TABLE_PROCESSES, ~COLUMN(PROCESS_COMMAND), usage_add,
                       &scan->usage));
    TRY(recording_scan(&run->recording, TABLE_PROCESS_SAMPLES,
                       USED_COLUMNS | COLUMN(SAMPLE_TIME) | COLUMN(SAMPLE_PROCESS) |
                           COLUMN(SAMPLE_FATE),
                       add_sample, scan));
    close_moment(scan);
    for (size_t i = 0; i < scan->list->count; i++) {
        struct role_series *series = &scan->list->items[i];
        hold_until(series, &scan->progress[i], scan->steps - 1);
        if (isnan(series->peak_memory_bytes))
            metrics_set_unknown(series->memory_bytes.items, scan->steps);
    }
    return NULL;
}

struct error *role_series_read(struct run *run, size_t most_roles, size_t most_steps,
                               size_t most_values, role_series_list *out)
{
    *out = (role_series_list){0};
    __attribute__((cleanup(usage_deinit))) struct usage whole;
    TRY(usage_query_read(run, USAGE_BY_ROLE, USED_COLUMNS, &whole));
    size_t count = whole.groups.count < most_roles ? whole.groups.count : most_roles;
    if (!count || !(run->wall_s > 0))
        return NULL;
    size_t affordable = most_values / (ROLE_RATES + 1) / count;
    AUTO_FREE struct progress *progress = allocate(count, sizeof *progress);
    struct role_scan scan = {run->wall_s, affordable < most_steps ? affordable : most_steps, out,
                             progress};
    for (const struct usage_group *group = whole.groups.items; out->count < count; group++)
        add_role(&scan, names_keep(&run->roles, group->role), group);
    struct error *error = scan_samples(run, &scan);
    names_deinit(&scan.roles);
    array_free(&scan.moments);
    usage_deinit(&scan.usage);
    return error;
}

void role_series_deinit(role_series_list *list)
{
    array_each (series, list) {
        for (size_t k = 0; k < ROLE_RATES; k++)
            array_free(&series->rates[k]);
        array_free(&series->memory_bytes);
    }
    array_free(list);
}
