#include "sampler/processes/tick_rows.h"

#include <math.h>

#include "sampler/processes/program.h"
#include "sampler/processes/threads.h"

static void count_threads(const struct process *process, double values[SERIES_COUNT])
{
    double stalled = 0;
    array_each (thread, &process->threads)
        stalled += thread->state == 'D';
    values[METRIC_THREADS] =
        process->hidden ? NAN : (double)(process->stat.threads - (process->stat.state == 'Z'));
    values[METRIC_STALLED_THREADS] = process->hidden ? NAN : stalled;
}

static void note_largest(struct tree *tree, const struct process *process)
{
    if (!process->gone && process->values[METRIC_HIGH_WATER] >= tree->largest_seen_bytes) {
        tree->largest_seen_bytes = process->values[METRIC_HIGH_WATER];
        tree->largest_shared_bytes = process->memory.shared_bytes;
    }
}

static void update_process(struct tree *tree, struct process *process)
{
    double values[SERIES_COUNT];
    if (process->gone && !process->reaped && process->memory.known)
        memory_estimate_read(&process->memory, NULL, NAN, 0);
    program_counters(process, values);
    memory_estimate_gauges(&process->memory, values);
    count_threads(process, values);
    /* The mark outlasts the memory. */
    values[METRIC_HIGH_WATER] = fmax(values[METRIC_HIGH_WATER], process->values[METRIC_HIGH_WATER]);
    if (values[METRIC_RSS] == 0)
        tree->released_bytes += fmax(0, process->values[METRIC_PSS] - process->values[METRIC_USS]);
    double unseen_cpu_s = fmax(process->unseen_cpu_s, process_totals_unseen_cpu(&process->totals) -
                                                          process->program.unseen_base_s);
    bool same = unseen_cpu_s == process->unseen_cpu_s;
    tree->churned_s = same ? tree->churned_s : tree->now_s;
    for (int i = 0; same && i < SERIES_COUNT; i++)
        same = values[i] == process->values[i] || (isnan(values[i]) && isnan(process->values[i]));
    memcpy(process->values, values, sizeof values);
    process->unseen_cpu_s = unseen_cpu_s;
    note_largest(tree, process);
    /* A pid that vanished before its first read leaves nothing to say. */
    if (process->gone && (process->stat.state || process->hidden || process->reaped)) {
        program_ensure(tree, process);
        program_end(tree, process, FATE_ENDED);
    } else if (!same && process->program.row != NO_ROW) {
        program_write_sample(tree, process, FATE_ALIVE);
    }
}

struct sums {
    double values[SERIES_COUNT];
    double living;
    double steady_bytes;   /* held both at the last tick and at this one */
    double surplus_bytes;  /* the most that one process's spike stood above its own steady part */
    double own_file_bytes; /* of that process */
    double largest_anonymous_bytes, borrowers;
};

static void add_process(struct sums *sums, const struct process *process)
{
    const double *values = process->values;
    for (int i = 0; !process->gone && i < COUNTER_COUNT; i++)
        sums->values[i] = known_sum(sums->values[i], process->totals.total[i]);
    for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++)
        sums->values[i] = metric_table[i].tree_takes_largest
                              ? fmax(sums->values[i], values[i])
                              : known_sum(sums->values[i], values[i]);
    sums->living += !process->gone && !process_is_zombie(process);
    sums->borrowers += !process->gone && process->borrows_memory;
    if (isnan(values[METRIC_MEMORY]))
        return;
    double steady =
        fmin(values[METRIC_MEMORY] - values[METRIC_SPIKE], process->memory.previous_bytes);
    sums->values[METRIC_MEMORY] -= values[METRIC_SPIKE];
    sums->steady_bytes += steady;
    if (values[METRIC_SPIKE] > 0 && values[METRIC_MEMORY] - steady > sums->surplus_bytes) {
        sums->surplus_bytes = values[METRIC_MEMORY] - steady;
        sums->own_file_bytes = values[METRIC_FILE];
    }
    sums->largest_anonymous_bytes =
        fmax(sums->largest_anonymous_bytes, process->memory.status.anonymous_rss_bytes);
}

/* Spikes of two processes need not have coincided, so only the larger counts, on top of what the
 * others held throughout. It may have been shared memory or files that they map too. */
static void place_spike(struct sums *sums)
{
    double *values = sums->values;
    if (isnan(values[METRIC_MEMORY]))
        return;
    double held = fmax(values[METRIC_MEMORY], sums->largest_anonymous_bytes);
    double inferred = sums->steady_bytes + sums->surplus_bytes - known_or(values[METRIC_SHMEM], 0) -
                      known_or(values[METRIC_FILE] - sums->own_file_bytes, 0);
    values[METRIC_SPIKE] = sums->surplus_bytes > 0 ? fmax(0, inferred - held) : 0;
    values[METRIC_MEMORY] = held + values[METRIC_SPIKE];
}

void tick_rows_write(struct tree *tree, union cell row[TREE_COLUMNS])
{
    if (!tree->changed)
        return;
    struct sums sums = {0};
    metrics_set_unknown(sums.values, SERIES_COUNT);
    memcpy(sums.values, tree->ended.total, sizeof tree->ended.total);
    bool any_gone = tree->changed = false;
    array_each (item, &tree->processes) {
        struct process *process = *item;
        if (process->changed)
            update_process(tree, process);
        add_process(&sums, process);
        if (process->changed)
            memory_estimate_end_tick(&process->memory);
        /* A spike belongs to this tick alone, and an ended process's mark too. */
        process->changed = process->values[METRIC_SPIKE] > 0;
        tree->changed |= process->changed || process->gone;
        any_gone |= process->gone;
    }
    place_spike(&sums);
    for (int i = 0; i < COUNTER_COUNT; i++)
        sums.values[i] -= tree->baseline[i];
    /* A parent waits for its vfork child in the same state as for a disk, and is not stalled. */
    sums.values[METRIC_STALLED_THREADS] -=
        fmin(sums.values[METRIC_STALLED_THREADS], sums.borrowers);
    for (int i = 0; i < SERIES_COUNT; i++)
        row[i].number =
            i >= COUNTER_COUNT && !sums.living ? known_or(sums.values[i], 0) : sums.values[i];
    row[TREE_PROCESSES].number = sums.living;
    if (any_gone)
        tree_prune(tree);
}

void tick_rows_close(struct tree *tree)
{
    array_each (item, &tree->processes) {
        threads_end_all(tree, *item);
        if (tree->observer.program_ended && (*item)->program.row != NO_ROW)
            tree->observer.program_ended(tree->observer.context, *item);
    }
}
