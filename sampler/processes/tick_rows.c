#include "sampler/processes/tick_rows.h"

#include <math.h>

#include "sampler/memory/shared_objects.h"
#include "sampler/memory/spikes.h"
#include "sampler/processes/process_read.h"
#include "sampler/processes/program.h"
#include "sampler/processes/threads.h"

_Static_assert((int)TREE_COLUMNS <= COLUMN_LIMIT && (int)SAMPLE_COLUMNS <= COLUMN_LIMIT,
               "enum metric has more counters and gauges than a table has columns");

static void count_threads(const struct process *process, double values[SERIES_COUNT])
{
    double stalled = 0;
    array_each (thread, &process->threads)
        stalled += thread->is_stalled;
    /* A first thread that has ended is still counted by the kernel. */
    long living = process->stat.state == 'Z' ? process->stat.threads - 1 : process->stat.threads;
    values[METRIC_THREADS] = process->hidden ? NAN : (double)living;
    values[METRIC_STALLED_THREADS] = process->hidden ? NAN : stalled;
}

static void take_gauges(const struct process *process, double values[SERIES_COUNT])
{
    for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++)
        values[i] = process->io[i];
    memory_estimate_gauges(&process->memory, values);
    count_threads(process, values);
    /* The mark outlasts the memory. */
    values[METRIC_HIGH_WATER] = fmax(values[METRIC_HIGH_WATER], process->values[METRIC_HIGH_WATER]);
}

static bool same_values(const double a[SERIES_COUNT], const double b[SERIES_COUNT])
{
    for (int i = 0; i < SERIES_COUNT; i++)
        if (a[i] != b[i] && !(isnan(a[i]) && isnan(b[i])))
            return false;
    return true;
}

static void note_largest(struct tree *tree, const struct process *process)
{
    const struct memory_estimate *memory = &process->memory;
    double mark = process->values[METRIC_HIGH_WATER];
    if (process->gone || !(mark >= tree->largest_seen_bytes))
        return;
    /* What it shared outlasts its memory, as the mark does. */
    if (mark > tree->largest_seen_bytes + MIB)
        tree->largest_shared_bytes = tree->largest_repeated_bytes = 0;
    tree->largest_seen_bytes = mark;
    tree->largest_shared_bytes = fmax(tree->largest_shared_bytes, memory->most_shared_bytes);
    tree->largest_repeated_bytes = fmax(tree->largest_repeated_bytes, memory->repeated_bytes);
}

static void update_process(struct tree *tree, struct process *process)
{
    double values[SERIES_COUNT];
    if (process->gone && !process->reaped && process->memory.known)
        process_release_memory(tree, process);
    program_counters(process, values);
    take_gauges(process, values);
    double unseen_cpu_s = fmax(process->unseen_cpu_s, process_totals_unseen_cpu(&process->totals) -
                                                          process->program.unseen_base_s);
    bool has_unseen_children = unseen_cpu_s != process->unseen_cpu_s;
    if (has_unseen_children)
        tree->churned_s = tree->now_s;
    bool same = !has_unseen_children && same_values(values, process->values);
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
    double borrowers;
    struct spikes spikes;
};

static void add_process(struct sums *sums, const struct process *process)
{
    const double *values = process->values;
    for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++)
        sums->values[i] = metric_table[i].tree_takes_largest
                              ? fmax(sums->values[i], values[i])
                              : known_sum(sums->values[i], values[i]);
    spikes_add(&sums->spikes, &process->memory, values);
    /* The totals of one that is gone have passed to its parent. */
    if (process->gone)
        return;
    for (int i = 0; i < COUNTER_COUNT; i++)
        sums->values[i] = known_sum(sums->values[i], process->totals.total[i]);
    sums->living += !process_is_zombie(process);
    sums->borrowers += process->borrows_memory;
}

void tick_rows_write(struct tree *tree, union cell row[TREE_COLUMNS])
{
    if (!tree->changed)
        return;
    struct sums sums = {0};
    metrics_set_unknown(sums.values, SERIES_COUNT);
    memcpy(sums.values, tree->ended.total, sizeof tree->ended.total);
    bool any_gone = false;
    tree->changed = false;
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
    spikes_place(&sums.spikes, shared_objects_unmapped_bytes(tree, sums.values), sums.values);
    for (int i = 0; i < COUNTER_COUNT; i++)
        sums.values[i] -= tree->baseline[i];
    /* A parent waits for its vfork child in the same state as for a disk, and is not stalled. */
    sums.values[METRIC_STALLED_THREADS] -=
        fmin(sums.values[METRIC_STALLED_THREADS], sums.borrowers);
    /* An empty tree is known to hold nothing. */
    if (sums.living == 0)
        for (int i = COUNTER_COUNT; i < SERIES_COUNT; i++)
            sums.values[i] = known_or(sums.values[i], 0);
    for (int i = 0; i < SERIES_COUNT; i++)
        row[i].number = sums.values[i];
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
