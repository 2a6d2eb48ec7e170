#include "analyze/model/crowding.h"

#include <math.h>

#include "analyze/model/threads.h"
#include "proc/base/text.h"

/* The kernel counts a wait only as it ends, so a shorter step says little. */
#define SHORTEST_STEP_S 0.5
#define NOTABLE_QUEUED_S 0.1
/* A set of cores with less of the waiting than this is not where the work is. */
#define NOTABLE_SET_SHARE 0.2

struct core_set {
    double first, count, queued_s;
};

struct core_sets {
    ARRAY(struct core_set) sets;
    struct map positions; /* plus one */
};

static void add_thread_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct core_sets *found = context;
    const int parts[] = {cell_integer(row[THREAD_FIRST_CORE]),
                         cell_integer(row[THREAD_ALLOWED_CORES])};
    if (parts[0] < 0 || parts[1] <= 0)
        return;
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (!map_number(&found->positions, key)) {
        *array_push(&found->sets) = (struct core_set){parts[0], parts[1]};
        map_set_number(&found->positions, key, found->sets.count);
    }
    found->sets.items[map_number(&found->positions, key) - 1].queued_s +=
        known_or(row[THREAD_RUNQUEUE_WAIT].number, 0);
}

/* Sets that differ are taken not to overlap, so this is never too few. Unknown if none was read. */
static struct error *count_pinned_cores(const struct run *run, double *cores)
{
    struct core_sets found = {0};
    column_set columns =
        COLUMN(THREAD_RUNQUEUE_WAIT) | COLUMN(THREAD_ALLOWED_CORES) | COLUMN(THREAD_FIRST_CORE);
    struct error *error =
        recording_scan(&run->recording, TABLE_THREADS, columns, add_thread_row, &found);
    double most_s = 0;
    array_each (set, &found.sets)
        most_s = fmax(most_s, set->queued_s);
    *cores = NAN;
    array_each (set, &found.sets)
        if (set->queued_s >= NOTABLE_SET_SHARE * most_s)
            *cores = known_sum(*cores, set->count);
    array_free(&found.sets);
    map_deinit(&found.positions);
    return error;
}

static struct error *find_waiter(struct run *run, char **waiter)
{
    AUTO_THREADS struct threads threads;
    TRY(threads_read(run, &threads));
    struct names captions = {0};
    AUTO_FREE double *queued_s = allocate(threads.lives.count, sizeof *queued_s);
    double half_s = summary_metric(run->summary, METRIC_RUNQUEUE_WAIT) / 2;
    array_each (life, &threads.lives) {
        AUTO_FREE char *caption = thread_caption(run, &threads, life);
        size_t kind = names_intern(&captions, caption);
        queued_s[kind] += life->queued_s;
        if (queued_s[kind] > half_s) {
            *waiter = text_copy(caption);
            break;
        }
    }
    names_deinit(&captions);
    return NULL;
}

struct reading {
    double time_s, cpu_s, queued_s;
};

struct steps {
    struct crowding *out;
    double possible_cores;
    struct reading from, to;
    double crowded_s, crowded_ready_s;
};

static void end_step(struct steps *steps)
{
    struct crowding *out = steps->out;
    double length_s = steps->to.time_s - steps->from.time_s;
    double cpu_s = steps->to.cpu_s - steps->from.cpu_s;
    double queued_s = steps->to.queued_s - steps->from.queued_s;
    steps->from = steps->to;
    if (!(length_s > 0 && queued_s > 0 && cpu_s >= 0))
        return;
    double ready = (cpu_s + queued_s) / length_s, alone = fmin(ready, out->cores);
    double own_s = fmin(queued_s, (ready - alone) * length_s);
    out->own_queued_s += own_s;
    out->other_queued_s += queued_s - own_s;
    /* Threads that wait at the same time lose that time only once. */
    out->other_cost_s += (queued_s - own_s) / fmax(1, alone);
    if (ready > out->cores) {
        out->own_cost_s += length_s * fmax(0, 1 - alone / fmin(ready, steps->possible_cores));
        steps->crowded_s += length_s;
        steps->crowded_ready_s += cpu_s + queued_s;
    }
}

static void add_tree_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct steps *steps = context;
    steps->to =
        (struct reading){row[TREE_TIME].number, known_or(row[METRIC_CPU].number, steps->to.cpu_s),
                         known_or(row[METRIC_RUNQUEUE_WAIT].number, steps->to.queued_s)};
    if (steps->to.time_s - steps->from.time_s >= SHORTEST_STEP_S)
        end_step(steps);
}

struct error *crowding_read(struct run *run, struct crowding *out)
{
    *out = (struct crowding){0};
    double given = summary_number(run->summary, "allocation", "cores"), pinned;
    if (!(summary_metric(run->summary, METRIC_RUNQUEUE_WAIT) >= NOTABLE_QUEUED_S && given > 0))
        return NULL;
    TRY(count_pinned_cores(run, &pinned));
    out->cores = fmin(given, pinned);
    out->is_pinned = pinned < given;
    double machine = summary_number(run->summary, "allocation", "machine_cores");
    struct steps steps = {out, out->is_pinned ? given : known_or(machine, given)};
    column_set columns = COLUMN(TREE_TIME) | COLUMN(METRIC_CPU) | COLUMN(METRIC_RUNQUEUE_WAIT);
    TRY(recording_scan(&run->recording, TABLE_TREE, columns, add_tree_row, &steps));
    end_step(&steps);
    out->ready_threads = steps.crowded_ready_s / steps.crowded_s;
    return find_waiter(run, &out->waiter);
}

void crowding_deinit(struct crowding *crowding)
{
    free(crowding->waiter);
}
