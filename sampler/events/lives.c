#include "sampler/events/lives.h"

#include <math.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/processes/program.h"

/* A fork that uses less than this before its exec is only the start of the next program. */
#define SMALLEST_FORK_S 0.002

struct life *lives_find(const struct lives *lives, pid_t pid)
{
    return map_pointer(&lives->by_pid, (uint64_t)pid);
}

static uint64_t inner_key(pid_t parent_pid, pid_t inner_pid)
{
    return (uint64_t)parent_pid << 32 | (uint32_t)inner_pid;
}

struct life *lives_find_inner(const struct lives *lives, pid_t parent_pid, pid_t inner_pid)
{
    return map_pointer(&lives->by_inner_pid, inner_key(parent_pid, inner_pid));
}

void lives_set_inner_pid(struct lives *lives, struct life *life, pid_t parent_pid, pid_t inner_pid)
{
    if (!inner_pid || life->inner_key)
        return;
    life->inner_key = inner_key(parent_pid, inner_pid);
    map_set_pointer(&lives->by_inner_pid, life->inner_key, life);
}

long life_row(const struct life *life)
{
    while (life && !life->process && life->row == NO_ROW)
        life = life->parent;
    if (!life)
        return NO_ROW;
    return life->process ? life->process->program.row : life->row;
}

bool life_may_run(const struct life *life, bool forked, uint64_t stack_start)
{
    return life->forked == forked && program_stacks_may_agree(life->stack_start, stack_start);
}

void lives_write_row(struct lives *lives, struct life *life)
{
    struct identity identity = {life->pid, life_row(life->parent), life->previous_row,
                                fmax(0, life->begun_s - lives->tree->launch_s), life->forked};
    if (life->row == NO_ROW)
        life->row = program_write_passer_by(lives->tree, &identity, &life->words);
}

void lives_end_program(struct lives *lives, struct life *life, enum fate fate)
{
    double values[SERIES_COUNT];
    metrics_set_unknown(values, SERIES_COUNT);
    for (int i = 0; i < COUNTER_COUNT; i++)
        values[i] = life->used[i] - life->base[i];
    values[METRIC_HIGH_WATER] = life->peak_bytes;
    if (life->row == NO_ROW && fate == FATE_EXECUTED && !(values[METRIC_CPU] >= SMALLEST_FORK_S))
        return;
    lives_write_row(lives, life);
    program_end_passer_by(lives->tree, life->row, values, fate);
    for (int i = 0; i < COUNTER_COUNT; i++)
        life->base[i] = known_or(life->used[i], life->base[i]);
    metrics_set_unknown(life->used, COUNTER_COUNT);
    life->previous_row = life->row;
    life->row = NO_ROW;
}

void lives_end_overtaken(struct lives *lives, struct life *life, const double used[SERIES_COUNT])
{
    if (!life->overtaken_token)
        return;
    double values[SERIES_COUNT];
    metrics_set_unknown(values, SERIES_COUNT);
    for (int i = 0; used && life->process && i < COUNTER_COUNT; i++) {
        double *base = &life->process->program.base[i];
        if (used[i] >= *base) {
            values[i] = used[i] - *base;
            *base = used[i];
        }
    }
    if (used)
        values[METRIC_HIGH_WATER] = used[METRIC_HIGH_WATER];
    program_end_passer_by(lives->tree, life->overtaken_row, values, FATE_EXECUTED);
    life->overtaken_token = 0;
}

/* That much of what its children used has rows of its own. */
static void explain(struct process *process, double cpu_s)
{
    struct process_totals *totals = &process->totals;
    totals->credited[METRIC_CPU] = known_sum(totals->credited[METRIC_CPU], cpu_s);
    double unseen_s = process_totals_unseen_cpu(totals) - process->program.unseen_base_s;
    process->unseen_cpu_s = fmin(process->unseen_cpu_s, fmax(0, unseen_s));
}

static struct life *nearest_ancestor(const struct life *life)
{
    struct life *ancestor = life->parent;
    while (ancestor && ancestor->over)
        ancestor = ancestor->parent;
    return ancestor;
}

static void close_account(struct lives *lives, struct life *life)
{
    lives_end_overtaken(lives, life, NULL);
    if (!life->process && life->was_announced) {
        lives_end_program(lives, life, FATE_ENDED);
        double cpu_s = life->base[METRIC_CPU] + life->explained_s;
        struct life *ancestor = nearest_ancestor(life);
        if (ancestor && ancestor->process)
            explain(ancestor->process, cpu_s);
        else if (ancestor)
            ancestor->explained_s += cpu_s;
    }
    life->process = NULL;
    life->over = lives->needs_sweep = true;
    map_remove(&lives->by_pid, (uint64_t)life->pid);
    if (map_pointer(&lives->by_inner_pid, life->inner_key) == life)
        map_remove(&lives->by_inner_pid, life->inner_key);
}

struct life *lives_add(struct lives *lives, pid_t pid, pid_t parent_pid)
{
    if (lives_find(lives, pid))
        close_account(lives, lives_find(lives, pid));
    struct life *life = allocate(1, sizeof *life);
    *life = (struct life){.pid = pid,
                          .parent = lives_find(lives, parent_pid),
                          .peak_bytes = NAN,
                          .row = NO_ROW,
                          .previous_row = NO_ROW};
    metrics_set_unknown(life->used, COUNTER_COUNT);
    if (life->parent)
        life->parent->children_unreported++;
    *array_push(&lives->all) = life;
    map_set_pointer(&lives->by_pid, (uint64_t)pid, life);
    lives->needs_sweep = true;
    return life;
}

void lives_take_usage(struct lives *lives, struct life *life, const double used[COUNTER_COUNT])
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        life->used[i] = fmax(life->used[i], used[i]);
    struct process *process = life->process;
    if (!process)
        return;
    if (process->gone) {
        /* Its total has passed to its parent, and `lives_settle` sends the rest after it. */
        for (int i = 0; i < COUNTER_COUNT; i++)
            process->totals.own[i] = fmax(process->totals.own[i], used[i]);
        return;
    }
    double unknown[COUNTER_COUNT];
    metrics_set_unknown(unknown, COUNTER_COUNT);
    process_totals_read(&process->totals, used, unknown);
    process->changed = lives->tree->changed = true;
}

/* The tree has caught up with a passer-by. Returns the row of the program, if it is the same. */
static long hand_over(struct lives *lives, struct life *life, struct process *process,
                      struct identity *identity)
{
    if (life->executes || !life_may_run(life, process->stat.forked, process->stat.stack_start)) {
        lives_end_program(lives, life, FATE_EXECUTED);
        life->token = 0;
    }
    memcpy(process->program.base, life->base, sizeof life->base);
    process_totals_read(&process->totals, life->base, life->base);
    explain(process, life->explained_s);
    identity->previous_row = life->previous_row;
    return life->row;
}

/* A kernel that shows no layouts, such as gVisor, makes every program seem to be loading. */
static bool is_loading(struct procfs *fs, const struct process *process)
{
    struct process_stat own;
    return process->stat.loading && read_stat(fs, whole_process(getpid()), NULL, &own) == 0 &&
           !own.loading;
}

static long on_program_begins(void *context, struct process *process, struct identity *identity)
{
    struct lives *lives = context;
    struct life *life = lives_find(lives, process->pid);
    if (!life || (life->process && life->process != process))
        life = lives_add(lives, process->pid, process->stat.parent);
    life->follows_unannounced = life->process && !life->token && !life->forked;
    life->unannounced_stack_start = life->stack_start;
    life->unannounced_row = identity->previous_row;
    long row = NO_ROW;
    if (!life->process && life->was_announced)
        row = hand_over(lives, life, process, identity);
    else
        life->token = 0;
    life->process = process;
    life->stack_start = process->stat.stack_start;
    life->forked = process->stat.forked;
    life->begun_s = clock_now();
    const struct tree *tree = lives->tree;
    life->loading_s = is_loading(tree->fs, process) ? tree->launch_s + tree->now_s : 0;
    life->peak_bytes = NAN;
    return row;
}

static void on_program_ends(void *context, struct process *process, enum fate fate)
{
    struct lives *lives = context;
    struct life *life = lives_find(lives, process->pid);
    if (!life || life->process != process)
        return;
    process->values[METRIC_HIGH_WATER] = fmax(process->values[METRIC_HIGH_WATER], life->peak_bytes);
    if (fate == FATE_ENDED)
        close_account(lives, life);
}

void lives_init(struct lives *lives, struct tree *tree)
{
    *lives = (struct lives){.tree = tree};
    tree->witness = (struct tree_witness){lives, on_program_begins, on_program_ends};
}

/* One that has not said that it exits may have done so since the ring was read. */
static bool has_said_all(const struct lives *lives, struct life *life)
{
    bool was_gone = life->seen_gone;
    life->seen_gone = was_gone || isnan(read_cpu_seconds(lives->tree->fs, life->pid));
    return life->seen_gone && (was_gone || life->exited);
}

static void forget_closed(struct lives *lives)
{
    array_each (life, &lives->all)
        (*life)->parent = nearest_ancestor(*life);
    size_t kept = 0;
    array_each (life, &lives->all) {
        if ((*life)->over) {
            text_array_free(&(*life)->words);
            free(*life);
        } else {
            lives->all.items[kept++] = *life;
        }
    }
    lives->all.count = kept;
}

void lives_sweep(struct lives *lives, bool last)
{
    if (!lives->needs_sweep)
        return;
    bool any_left = false;
    for (size_t i = lives->all.count; i-- > 0;) {
        struct life *life = lives->all.items[i];
        if (life->over || life->process)
            continue;
        if (has_said_all(lives, life) || (last && life->seen_gone))
            close_account(lives, life);
        else
            any_left = true;
    }
    forget_closed(lives);
    lives->needs_sweep = any_left;
}

void lives_settle(struct lives *lives, struct router *router)
{
    const struct tree *tree = lives->tree;
    if (!tree->changed)
        return;
    array_each (process, &tree->processes)
        if ((*process)->gone)
            map_set_pointer(&lives->just_gone, (uint64_t)(*process)->pid, *process);
    if (!lives->just_gone.count)
        return;
    router_drain(router, false);
    lives_sweep(lives, false);
    map_deinit(&lives->just_gone);
    /* What its rows and its descendants' have beyond its total is in its parent's. */
    for (size_t i = tree->processes.count; i-- > 0;) {
        const struct process *process = tree->processes.items[i];
        const struct process_totals *totals = &process->totals;
        double beyond_s = known_sum(totals->own[METRIC_CPU], totals->credited[METRIC_CPU]) -
                          totals->total[METRIC_CPU];
        if (process->gone && process->parent && beyond_s > 0)
            explain(process->parent, beyond_s);
    }
}
