#include "analyze/capacity/core_need.h"

#include <math.h>

#include "writer/summary/allotment.h"

/* The kernel counts a wait for a core only as it ends, so a shorter step says little. */
#define SHORTEST_STEP_S 0.25
/* A thread's rows are this far apart, in seconds and as a share of its age. */
#define THREAD_ROW_S 1.0
#define THREAD_ROW_SHARE 0.05
/* Clocks are not all read at one instant, so a step's rate can be high by this much. */
#define NOISE_CORES 0.2
enum { MOST_STEPS = 1 << 16, MOST_CORES = 1 << 13, CLASSES = 3 };

/* Threads are classed by the share of a core that they wanted. Below the last, none is needed. */
static const double class_floors[CLASSES] = {0.5, 0.1, 0.02};

/* Each figure is a mean over the step. */
struct step {
    double running, ready;
    double threads[CLASSES], threads_ready[CLASSES];
};

struct reading {
    struct step *steps;
    size_t count;
    double step_s, wall_s;
    double time_s, cpu_s, queued_s; /* at the tree's previous row */
    struct map threads;             /* their positions in `last_rows_s`, plus one */
    number_array last_rows_s;
};

static void spread(struct reading *reading, double from_s, double to_s, const struct step *amount)
{
    from_s = fmax(from_s, 0);
    to_s = fmin(to_s, reading->wall_s);
    if (!(from_s < to_s))
        return;
    for (size_t i = (size_t)(from_s / reading->step_s); i < reading->count; i++) {
        double share =
            fmin(to_s / reading->step_s, (double)i + 1) - fmax(from_s / reading->step_s, (double)i);
        if (share < 0)
            break;
        struct step *step = &reading->steps[i];
        step->running += share * amount->running;
        step->ready += share * amount->ready;
        for (int kind = 0; kind < CLASSES; kind++) {
            step->threads[kind] += share * amount->threads[kind];
            step->threads_ready[kind] += share * amount->threads_ready[kind];
        }
    }
}

static void add_tree_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct reading *reading = context;
    double time_s = row[TREE_TIME].number, length_s = time_s - reading->time_s;
    if (!(length_s > 0))
        return;
    double cpu_s = fmax(row[METRIC_CPU].number, reading->cpu_s),
           queued_s = fmax(row[METRIC_RUNQUEUE_WAIT].number, reading->queued_s);
    double running = (cpu_s - reading->cpu_s) / length_s;
    spread(reading, reading->time_s, time_s,
           &(struct step){running, running + (queued_s - reading->queued_s) / length_s});
    reading->time_s = time_s;
    reading->cpu_s = cpu_s;
    reading->queued_s = queued_s;
}

static double *last_row_of(struct reading *reading, const union cell *row)
{
    const int thread[] = {cell_integer(row[THREAD_PROCESS]), cell_integer(row[THREAD_TID])};
    uint64_t key = hash_bytes(thread, sizeof thread);
    if (!map_number(&reading->threads, key)) {
        *array_push(&reading->last_rows_s) = NAN;
        map_set_number(&reading->threads, key, reading->last_rows_s.count);
    }
    return &reading->last_rows_s.items[map_number(&reading->threads, key) - 1];
}

static void add_thread_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct reading *reading = context;
    double time_s = row[THREAD_TIME].number, *last_s = last_row_of(reading, row);
    double ready_s = row[THREAD_CPU].number + known_or(row[THREAD_RUNQUEUE_WAIT].number, 0);
    /* A thread has no rows while it sleeps. Its start is unknown, so at first it counts as busy,
     * lest brief threads that follow one another seem to overlap. */
    double longest_s = fmax(ready_s, 2 * fmax(THREAD_ROW_S, THREAD_ROW_SHARE * time_s));
    double length_s = isnan(*last_s) ? ready_s : fmin(time_s - *last_s, longest_s);
    *last_s = time_s;
    for (int kind = 0; kind < CLASSES && length_s > 0; kind++) {
        if (ready_s >= class_floors[kind] * length_s) {
            struct step amount = {0};
            amount.threads[kind] = 1;
            amount.threads_ready[kind] = fmin(1, ready_s / length_s);
            spread(reading, time_s - length_s, time_s, &amount);
            return;
        }
    }
}

/* The share of a core that the step's `place`th busiest thread wanted, from 0; or 0 past the last.
 */
static double rate_at(const struct step *step, size_t place)
{
    double threads = 0;
    for (int kind = 0; kind < CLASSES; kind++) {
        threads += step->threads[kind];
        if ((double)place + 0.5 < threads)
            return step->threads_ready[kind] / step->threads[kind];
    }
    return 0;
}

static double threads_in(const struct step *step)
{
    double threads = 0;
    for (int kind = 0; kind < CLASSES; kind++)
        threads += step->threads[kind];
    return threads;
}

/* Adds to `shares[n]` the share of the step in which over n threads ran. How they overlapped within
 * it is unknown, so take the costly case: one runs throughout, and the others all at once. */
static void add_levels(const struct step *step, size_t limit, double *shares)
{
    double left =
        fmin(fmax(step->running, fmin(step->ready, fmax(1, threads_in(step)))), (double)limit);
    shares[0] += fmin(left, 1);
    left -= 1;
    double rates = 0;
    for (size_t level = 1; level < limit && rate_at(step, level) > 0; level++)
        rates += rate_at(step, level);
    for (size_t level = 1; level < limit && left > 0; level++) {
        double rate = rate_at(step, level);
        if (rate == 0 && left < NOISE_CORES)
            break;
        double share = fmin(1, rate > 0 ? fmin(left, left * rate / rates) : left);
        shares[level] += share;
        left -= share;
        rates = fmax(rates - rate, 1e-9);
    }
}

static void choose(const double *shares, size_t limit, struct core_need *out)
{
    size_t cores = limit;
    while (cores > 1 && shares[cores - 1] < CORES_TOLERATED_SHARE / 10 / (double)limit)
        cores--;
    out->most = (double)cores;
    double queued = 0;
    for (; cores > 1; cores--) {
        double share = shares[cores - 1];
        if (share > CORES_TOLERATED_SHARE ||
            (queued + share) / (double)(cores - 1) > CORES_TOLERATED_SHARE)
            break;
        queued += share;
    }
    out->cores = (double)cores;
    out->share = shares[cores - 1];
    out->slowdown = queued / (double)cores;
}

/* The mean of the ready threads while they outnumbered the cores by one or more. */
static double excess_ready(const struct reading *reading, double cores)
{
    double steps = 0, sum = 0;
    for (const struct step *step = reading->steps; step < reading->steps + reading->count; step++) {
        double ready = fmin(step->ready, threads_in(step));
        if (ready > fmax(cores + 0.8, 1.25 * cores)) {
            steps++;
            sum += ready;
        }
    }
    return steps > 2 * CORES_TOLERATED_SHARE * (double)reading->count ? round(sum / steps) : NAN;
}

struct error *core_need_read(const struct run *run, struct core_need *out)
{
    struct reading reading = {.wall_s = run->wall_s};
    reading.count = (size_t)fmin(fmax(1, run->wall_s / SHORTEST_STEP_S), MOST_STEPS);
    reading.step_s = run->wall_s / (double)reading.count;
    AUTO_FREE struct step *steps = reading.steps = allocate(reading.count, sizeof *steps);
    struct error *error =
        recording_scan(&run->recording, TABLE_TREE,
                       COLUMN(TREE_TIME) | COLUMN(METRIC_CPU) | COLUMN(METRIC_RUNQUEUE_WAIT),
                       add_tree_row, &reading);
    if (!error)
        error = recording_scan(&run->recording, TABLE_THREADS, ALL_COLUMNS & ~COLUMN(THREAD_NAME),
                               add_thread_row, &reading);
    map_deinit(&reading.threads);
    array_free(&reading.last_rows_s);
    TRY(error);

    double usable = summary_number(run->summary, "allocation", "cores");
    size_t limit = (size_t)fmax(1, fmin(ceil(usable), MOST_CORES));
    AUTO_FREE double *shares = allocate(limit, sizeof *shares);
    for (size_t i = 0; i < reading.count; i++)
        add_levels(&steps[i], limit, shares);
    for (size_t level = 0; level < limit; level++)
        shares[level] /= (double)reading.count;
    *out = (struct core_need){.mean = summary_metric(run->summary, METRIC_CPU) / run->wall_s,
                              .given = allotment_read(run->summary).requested,
                              .ready = excess_ready(&reading, (double)limit)};
    choose(shares, limit, out);
    return NULL;
}
