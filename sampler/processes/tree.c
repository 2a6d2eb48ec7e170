#include "sampler/processes/tree.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/node.h"
#include "sampler/processes/process.h"
#include "sampler/processes/threads.h"

/* Swapping and adoption change a process that never runs, so each is read now and then anyway. */
#define LONGEST_UNREAD_S 30.0
/* The share of wall time that listing the whole machine may take. */
#define CENSUS_BUDGET 0.02
/* wait4 and the CPU clocks agree to well within this. */
#define CPU_TOLERANCE_S 0.02

void tree_init(struct tree *tree, struct procfs *fs, struct recorder *recorder,
               const struct secrets *secrets)
{
    *tree = (struct tree){.fs = fs,
                          .recorder = recorder,
                          .secrets = secrets,
                          .root_cpu_s = NAN,
                          .churned_s = -INFINITY};
    process_totals_init(&tree->ended);
}

struct process *tree_find(const struct tree *tree, pid_t pid)
{
    return map_pointer(&tree->by_pid, (uint64_t)pid);
}

struct process *tree_adopt(struct tree *tree, pid_t pid, struct process *parent)
{
    struct process *process = allocate(1, sizeof *process);
    *process = (struct process){.pid = pid, .parent = parent, .stale = true, .program.row = NO_ROW};
    process_totals_init(&process->totals);
    metrics_set_unknown(process->thread_totals, COUNTER_COUNT);
    metrics_set_unknown(process->values, SERIES_COUNT);
    *array_push(&tree->processes) = process;
    map_set_pointer(&tree->by_pid, (uint64_t)pid, process);
    return process;
}

void tree_mark_gone(struct tree *tree, struct process *process)
{
    process->gone = process->changed = tree->changed = true;
    map_remove(&tree->by_pid, (uint64_t)process->pid);
    threads_end_all(tree, process);
    procfs_release(tree->fs, &process->stat_file);
    procfs_release(tree->fs, &process->status_file);
    procfs_release(tree->fs, &process->io_file);
}

static bool is_stranger(const struct tree *tree, pid_t pid)
{
    array_each (stranger, &tree->strangers)
        if (*stranger == pid)
            return true;
    return false;
}

static void adopt_found(struct tree *tree, struct process *parent)
{
    array_each (pid, &tree->found)
        if (!tree_find(tree, *pid) && !is_stranger(tree, *pid))
            tree_adopt(tree, *pid, parent);
    tree->found.count = 0;
}

/* Stands in for the `children` files. */
static void take_census(struct tree *tree)
{
    double start_s = clock_now();
    kinship_array all = {0};
    node_list_processes(tree->fs, &all);
    for (size_t known = SIZE_MAX; known != tree->processes.count;) {
        known = tree->processes.count;
        array_each (entry, &all) {
            struct process *parent = tree_find(tree, entry->parent);
            if (parent || (tree->adopter && entry->parent == tree->adopter)) {
                *array_push(&tree->found) = entry->pid;
                adopt_found(tree, parent);
            }
        }
    }
    array_free(&all);
    tree->next_census_s = tree->now_s + (clock_now() - start_s) / CENSUS_BUDGET;
}

static void find_orphans(struct tree *tree)
{
    if (tree->adopter && !tree->lacks_children_files)
        procfs_list_children(tree->fs, (struct task_id){tree->adopter, tree->adopter},
                             &tree->children_file, &tree->found);
    adopt_found(tree, NULL);
}

/* Reads the processes from `first` on, and those that it finds on the way. */
static bool read_from(struct tree *tree, size_t first)
{
    bool moved = false;
    for (size_t i = first; i < tree->processes.count; i++) {
        struct process *process = tree->processes.items[i];
        if (process->gone) {
            moved = true;
            continue;
        }
        double clock_s = procfs_cpu_seconds(tree->fs, process->pid);
        const struct process *parent = process->parent;
        bool orphaned = parent && (parent->gone || process_is_zombie(parent));
        /* A zombie's clock stands still while its parent takes over its totals. */
        if (clock_s == process->clock_s && !process->stale && !orphaned &&
            !process_is_zombie(process) && tree->now_s - process->read_at_s < LONGEST_UNREAD_S)
            continue;
        moved = true;
        if (isnan(clock_s) || !process_read(tree, process, clock_s))
            tree_mark_gone(tree, process);
        adopt_found(tree, process->gone ? NULL : process);
    }
    return moved;
}

struct process *tree_notice(struct tree *tree, pid_t pid, pid_t parent_pid, const text_array *words)
{
    struct process *process = tree_find(tree, pid);
    double clock_s = procfs_cpu_seconds(tree->fs, pid);
    if (!process && isnan(clock_s))
        return NULL;
    if (!process)
        process = tree_adopt(tree, pid, tree_find(tree, parent_pid));
    struct hint usual = tree->hint;
    tree->hint = (struct hint){pid, words};
    if (!isnan(clock_s))
        process_read(tree, process, clock_s);
    tree->hint = usual;
    /* Its children, and its end if it has come to that, are left for the next scan. */
    tree->found.count = 0;
    process->stale = true;
    return process->program.row == NO_ROW ? NULL : process;
}

static void note_lost_cpu(struct tree *tree)
{
    recorder_warn(tree->recorder, "cpu-lower-bound",
                  "a process ignores SIGCHLD, so the kernel discards what its children used; CPU "
                  "and I/O totals are lower bounds");
}

static void settle_gone(struct tree *tree, struct process *process)
{
    struct process_totals *totals = &process->totals;
    if (process->reaped) {
        if (totals->total[METRIC_CPU] > process->reaped_counters[METRIC_CPU] + CPU_TOLERANCE_S)
            note_lost_cpu(tree);
        /* No file shows the switches of children, so these would all land on this one sample. */
        for (int i = METRIC_VOLUNTARY_SWITCHES; i <= METRIC_INVOLUNTARY_SWITCHES; i++)
            tree->unsampled[i] +=
                fmax(0, process->reaped_counters[i] - known_or(totals->total[i], 0));
    }
    if (process->pid == tree->root && isnan(tree->root_cpu_s))
        tree->root_cpu_s = totals->total[METRIC_CPU];
    if (process->parent && process->parent->stat.ignores_sigchld)
        note_lost_cpu(tree);
    process_totals_credit(process->parent ? &process->parent->totals : &tree->ended, totals);
    if (process->parent)
        process->parent->changed = true;
}

void tree_scan(struct tree *tree, double now_s)
{
    tree->now_s = now_s;
    bool moved = read_from(tree, 0);
    size_t known = tree->processes.count;
    if (moved)
        find_orphans(tree);
    if (tree->lacks_children_files && now_s >= tree->next_census_s)
        take_census(tree);
    read_from(tree, known);
    for (size_t i = tree->processes.count; tree->changed && i-- > 0;) {
        struct process *process = tree->processes.items[i];
        if (process->changed)
            process_totals_settle(&process->totals);
        if (process->gone)
            settle_gone(tree, process);
    }
}

static void destroy(struct process *process)
{
    array_free(&process->threads);
    free(process->program.role);
    free(process);
}

void tree_prune(struct tree *tree)
{
    array_each (process, &tree->processes) {
        if ((*process)->parent && (*process)->parent->gone) {
            (*process)->parent = NULL;
            (*process)->stale = true;
        }
    }
    size_t kept = 0;
    array_each (process, &tree->processes) {
        if ((*process)->gone)
            destroy(*process);
        else
            tree->processes.items[kept++] = *process;
    }
    tree->processes.count = kept;
}

size_t tree_living(const struct tree *tree)
{
    size_t count = 0;
    array_each (process, &tree->processes)
        count += !(*process)->gone && !process_is_zombie(*process);
    return count;
}

void tree_deinit(struct tree *tree)
{
    array_each (process, &tree->processes)
        if (!(*process)->gone)
            tree_mark_gone(tree, *process);
    tree_prune(tree);
    procfs_release(tree->fs, &tree->children_file);
    array_free(&tree->processes);
    array_free(&tree->found);
    array_free(&tree->strangers);
    map_deinit(&tree->by_pid);
}
