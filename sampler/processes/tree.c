#include "sampler/processes/tree.h"

#include <math.h>

#include "proc/base/clock.h"
#include "proc/node.h"
#include "sampler/processes/process_read.h"
#include "sampler/processes/reaper.h"
#include "sampler/processes/threads.h"

/* Swapping and adoption change a process that never runs, so each is read now and then anyway. */
#define LONGEST_UNREAD_S 30.0
/* The share of wall time that listing the whole machine may take. */
#define CENSUS_BUDGET 0.02
/* wait4 and the CPU clocks agree to well within this. */
#define CPU_TOLERANCE_S 0.02
/* While a tree of more processes than this is idle, those that have long been still are read in
 * turns, each within the period. */
enum { FEW_PROCESSES = 64 };
#define STILL_AFTER_S 1.0
#define STILL_PERIOD_S 0.5

void tree_init(struct tree *tree, struct procfs *fs, struct recorder *recorder,
               const struct secrets *secrets)
{
    *tree = (struct tree){.fs = fs,
                          .recorder = recorder,
                          .secrets = secrets,
                          .takes_turns = true,
                          .root_cpu_s = NAN,
                          .churned_s = -INFINITY};
    process_totals_init(&tree->ended);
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
    /* A child may be listed before its parent, so go round until none is added. */
    size_t known;
    do {
        known = tree->processes.count;
        array_each (entry, &all) {
            struct process *parent = tree_find(tree, entry->parent);
            if (parent || (tree->adopter && entry->parent == tree->adopter)) {
                *array_push(&tree->found) = entry->pid;
                adopt_found(tree, parent);
            }
        }
    } while (known != tree->processes.count);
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

/* For a pid that may be a thread's, a stranger's or nobody's. */
static void adopt_if_child(struct tree *tree, pid_t pid)
{
    struct process_stat stat;
    if (tree_find(tree, pid) || isnan(read_cpu_seconds(tree->fs, pid)) ||
        read_stat(tree->fs, whole_process(pid), NULL, &stat) != 0)
        return;
    struct process *parent = tree_find(tree, stat.parent);
    if (parent)
        tree_adopt(tree, pid, parent);
}

/* A thread's children must not wait for its turn. */
static void find_children_of_unread_threads(struct tree *tree)
{
    if (tree->clock_turns.period_s == 0 && tree->detail_turns.period_s == 0) {
        new_pids_reset(&tree->new_pids, tree->fs);
        return;
    }
    pid_t first, last;
    if (new_pids_take(&tree->new_pids, tree->fs, &first, &last)) {
        for (pid_t pid = first; pid <= last; pid++)
            adopt_if_child(tree, pid);
        return;
    }
    for (size_t i = 0; i < tree->processes.count; i++) {
        struct process *process = tree->processes.items[i];
        if (process->behind && !process->gone) {
            threads_list_children(tree, process);
            adopt_found(tree, process);
        }
    }
}

/* Whether it must be read even if its clock stands still. */
static bool needs_reading(const struct tree *tree, const struct process *process)
{
    bool orphaned = process->parent && !process_is_living(process->parent);
    /* A zombie's clock stands still while its parent takes over its totals. */
    return process->stale || process->behind || orphaned || process_is_zombie(process) ||
           tree->now_s - process->read_at_s >= LONGEST_UNREAD_S;
}

/* A process leaves the cache between ticks. It can load while another's clock is read. */
static void prefetch(const struct process *process)
{
    __builtin_prefetch(process);
    __builtin_prefetch(&process->stat.state);
}

/* Reads the processes from `first` on, and those that it finds on the way. */
static bool read_from(struct tree *tree, size_t first)
{
    bool moved = false;
    for (size_t i = first; i < tree->processes.count; i++) {
        struct process *process = tree->processes.items[i];
        if (i + 1 < tree->processes.count)
            prefetch(tree->processes.items[i + 1]);
        if (process->gone) {
            moved = true;
            continue;
        }
        double clock_s = read_cpu_seconds(tree->fs, process->pid);
        if (clock_s == process->clock_s && !needs_reading(tree, process))
            continue;
        moved = true;
        if (isnan(clock_s) || !process_read(tree, process, clock_s))
            tree_mark_gone(tree, process);
        adopt_found(tree, process->gone ? NULL : process);
    }
    return moved;
}

/* Each process has its own moment in the period. */
static bool has_still_turn(const struct tree *tree, size_t index)
{
    double phase = (double)index / (double)tree->processes.count;
    return (long)(tree->now_s / STILL_PERIOD_S + phase) !=
           (long)(tree->scanned_s / STILL_PERIOD_S + phase);
}

/* Over many sleeping processes, their clocks are nearly all that a scan costs. While the cgroup
 * shows that nothing has run, only a share of them is tried. Any sign of life has all of them
 * read in the same scan, so totals and peaks never join readings of different moments. */
static bool seems_idle(struct tree *tree)
{
    if (!tree->takes_turns || tree->processes.count <= FEW_PROCESSES ||
        !idle_watch_is_quiet(&tree->idle_watch, tree->fs, tree->root))
        return false;
    for (size_t i = 0; i < tree->processes.count; i++) {
        const struct process *process = tree->processes.items[i];
        if (process->gone || process->stale || process->behind)
            return false;
        bool ran_lately = tree->now_s - process->read_at_s < STILL_AFTER_S;
        if (!ran_lately && !has_still_turn(tree, i))
            continue;
        if (needs_reading(tree, process) ||
            read_cpu_seconds(tree->fs, process->pid) != process->clock_s)
            return false;
    }
    return true;
}

struct process *tree_notice(struct tree *tree, pid_t pid, pid_t parent_pid, const text_array *words)
{
    struct process *process = tree_find(tree, pid);
    double clock_s = read_cpu_seconds(tree->fs, pid);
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
    recorder_warn(
        tree->recorder, "cpu-lower-bound",
        "the kernel discarded what some processes used, because their parent ignores "
        "SIGCHLD or their PID namespace ended first; CPU and I/O totals are lower bounds");
}

static void note_unsampled(struct tree *tree, const struct process *process, enum metric counter)
{
    double sampled = known_or(process->totals.total[counter], 0);
    tree->unsampled[counter] += fmax(0, process->reaped_counters[counter] - sampled);
}

static void settle_gone(struct tree *tree, struct process *process)
{
    struct process_totals *totals = &process->totals;
    if (process->reaped) {
        if (totals->total[METRIC_CPU] > process->reaped_counters[METRIC_CPU] + CPU_TOLERANCE_S)
            note_lost_cpu(tree);
        /* No file shows the switches of children, so these would all land on this one sample. */
        note_unsampled(tree, process, METRIC_VOLUNTARY_SWITCHES);
        note_unsampled(tree, process, METRIC_INVOLUNTARY_SWITCHES);
    }
    if (process->pid == tree->root && isnan(tree->root_cpu_s))
        tree->root_cpu_s = totals->total[METRIC_CPU];
    struct process *reaper = reaper_of(tree, process);
    if (reaper && reaper->stat.ignores_sigchld)
        note_lost_cpu(tree);
    process_totals_credit(reaper ? &reaper->totals : &tree->ended, totals);
    if (reaper)
        reaper->changed = true;
}

/* Children first, so that each is credited to its parent before that is settled. */
static void settle_totals(struct tree *tree)
{
    for (size_t i = tree->processes.count; i-- > 0;) {
        struct process *process = tree->processes.items[i];
        if (process->changed)
            process_totals_settle(&process->totals);
        if (process->gone)
            settle_gone(tree, process);
    }
}

/* Only wait4 gives user and system time to better than a tick, and these will not be waited for. */
static void divide_cpu_of_remaining(struct tree *tree)
{
    array_each (item, &tree->processes) {
        struct process *process = *item;
        if (process->gone)
            continue;
        process_totals_divide_rest(&process->totals, procfs_user_share(process->pid));
        process->changed = tree->changed = true;
    }
}

void tree_scan(struct tree *tree, double now_s)
{
    tree->now_s = now_s;
    threads_plan_turns(tree);
    bool moved = !seems_idle(tree) && read_from(tree, 0);
    size_t known = tree->processes.count;
    if (moved) {
        find_orphans(tree);
        find_children_of_unread_threads(tree);
    }
    if (tree->lacks_children_files && now_s >= tree->next_census_s)
        take_census(tree);
    read_from(tree, known);
    if (!tree->takes_turns && !tree->fs->stand_in)
        divide_cpu_of_remaining(tree);
    if (tree->changed)
        settle_totals(tree);
    tree->scanned_s = now_s;
}

void tree_stop_taking_turns(struct tree *tree)
{
    tree->takes_turns = false;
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

void tree_deinit(struct tree *tree)
{
    array_each (process, &tree->processes)
        if (!(*process)->gone)
            tree_mark_gone(tree, *process);
    tree_prune(tree);
    procfs_release(tree->fs, &tree->children_file);
    new_pids_reset(&tree->new_pids, tree->fs);
    idle_watch_deinit(&tree->idle_watch, tree->fs);
    array_free(&tree->processes);
    array_free(&tree->found);
    array_free(&tree->strangers);
    shared_objects_deinit(&tree->shared);
    map_deinit(&tree->by_pid);
    names_deinit(&tree->titles);
}
