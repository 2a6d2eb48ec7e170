#include "sampler/tree/sweep.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/tree/process.h"

#define BUDGET_SHARE 0.003
#define ALLOWANCE_S 0.1
#define LARGEST_SAVING_S 3.0
/* PSS also moves when a process outside the tree comes or goes, and nothing signals that. */
#define ROUTINE_PERIOD_S 10.0
#define ROUTINE_SHARE 0.0003
/* First guesses at the cost, which each sweep corrects. */
#define SECONDS_PER_BYTE (0.01 / GIB)
#define SECONDS_PER_PROCESS 30e-6
#define NEGLIGIBLE 0.005
/* A doubt about the peak that is this large, and stands this long, is worth all the credit. */
#define LASTING_SHARE 0.015
#define LASTING_S 0.3

void sweeper_init(struct sweeper *sweeper)
{
    *sweeper = (struct sweeper){.file = "smaps_rollup", .calibration = 1, .swept_at_s = NAN};
}

struct outlook {
    double held_bytes, doubt_bytes, nominal_cost_s;
};

static bool holds_memory(const struct process *process)
{
    return !process->gone && process->footprint.known && footprint_rss(&process->footprint) > 0;
}

static struct outlook survey(const struct tree *tree)
{
    struct outlook outlook = {.doubt_bytes = tree->released_bytes};
    array_each (item, &tree->processes) {
        const struct footprint *footprint = &(*item)->footprint;
        if (!holds_memory(*item))
            continue;
        outlook.held_bytes += footprint_bytes(footprint);
        outlook.doubt_bytes += footprint_doubt(footprint);
        outlook.nominal_cost_s += SECONDS_PER_PROCESS + SECONDS_PER_BYTE * footprint_rss(footprint);
    }
    return outlook;
}

static bool due(struct sweeper *sweeper, const struct outlook *outlook, double now_s)
{
    double cost_s = outlook->nominal_cost_s * sweeper->calibration;
    sweeper->spent_s =
        fmax(sweeper->spent_s, BUDGET_SHARE * now_s - fmax(LARGEST_SAVING_S, 2 * cost_s));
    double earned_s = BUDGET_SHARE * now_s - sweeper->spent_s, credit_s = earned_s + ALLOWANCE_S;
    double age_s = now_s - known_or(sweeper->swept_at_s, 0), doubt = outlook->doubt_bytes,
           held = outlook->held_bytes;
    if (fabs(doubt - sweeper->standing_doubt_bytes) > NEGLIGIBLE * held) {
        sweeper->standing_doubt_bytes = doubt;
        sweeper->standing_since_s = now_s;
    }
    sweeper->wanted = doubt > NEGLIGIBLE * held;
    if (!sweeper->wanted)
        return cost_s < earned_s && (isnan(sweeper->swept_at_s) ||
                                     age_s > fmax(ROUTINE_PERIOD_S, cost_s / ROUTINE_SHARE));
    if (cost_s < earned_s / 2 && age_s >= 0.5)
        return true;
    /* While pages are still being copied or mapped, a sweep is soon out of date. */
    bool settled = doubt - sweeper->last_doubt_bytes <= NEGLIGIBLE * held;
    double weight = fmin(1, 5 * doubt / fmax(held, 1));
    if (held + doubt <= sweeper->peak_bytes)
        return settled && cost_s < credit_s * weight / 8;
    if (!settled)
        return cost_s < credit_s * weight / 8;
    bool lasting = held + doubt > (1 + LASTING_SHARE) * sweeper->peak_bytes &&
                   doubt > LASTING_SHARE * held && now_s - sweeper->standing_since_s >= LASTING_S;
    return cost_s < credit_s * (lasting ? 1 : weight) ||
           (weight == 1 && credit_s > 0 && cost_s < credit_s + ALLOWANCE_S);
}

static int read_one(struct sweeper *sweeper, struct tree *tree, const struct process *process,
                    struct rollup *out)
{
    int code = read_rollup(tree->fs, process_memory_task(process), sweeper->file, out);
    struct rollup own;
    if (code != ENOENT ||
        read_rollup(tree->fs, whole_process(getpid()), sweeper->file, &own) != ENOENT)
        return code;
    /* Our own is missing too, so it is the kernel that lacks the file. */
    sweeper->file = strcmp(sweeper->file, "smaps") != 0 ? "smaps" : NULL;
    if (sweeper->file)
        return read_one(sweeper, tree, process, out);
    recorder_warn(tree->recorder, "no-pss",
                  "this kernel does not show PSS; memory counts heap and stack only");
    return ENOSYS;
}

/* A sweep is not atomic. A page counts too often if a process read late mapped it meanwhile, or
 * one read early let go of it. This bounds that for one process. */
static double overshoot_risk(struct tree *tree, struct process *process,
                             const struct rollup *rollup)
{
    if (procfs_cpu_seconds(tree->fs, process->pid) == process->clock_s)
        return 0;
    const struct process_status *before = &process->footprint.status;
    struct process_status after;
    read_status(tree->fs, process_memory_task(process),
                process->memory_tid ? NULL : &process->status_file, &after);
    double anonymous = footprint_anonymous_rss(&after), rss = known_or(after.values[METRIC_RSS], 0);
    double mapped =
        (rss - anonymous) - (before->values[METRIC_RSS] - footprint_anonymous_rss(before));
    double dropped = fmax(before->values[METRIC_RSS], rollup->rss_bytes) - rss;
    double shared = known_or(rollup->values[METRIC_PSS] - rollup->values[METRIC_USS],
                             before->values[METRIC_RSS]);
    return fmax(0, mapped) + fmax(0, fmin(dropped, shared));
}

static void sweep(struct sweeper *sweeper, struct tree *tree, const struct outlook *outlook)
{
    size_t count = tree->processes.count, read = 0;
    AUTO_FREE struct rollup *rollups = allocate(count, sizeof *rollups);
    double total = 0, risk = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *process = tree->processes.items[i];
        rollups[i].values[METRIC_PSS] = NAN;
        if (!holds_memory(process))
            continue;
        int code = sweeper->file ? read_one(sweeper, tree, process, &rollups[i]) : ENOSYS;
        if (code == EACCES || code == EPERM)
            process_warn_unreadable(tree, process, "pss-unreadable", "shared and mapped memory");
        if (code == EACCES || code == EPERM || code == ENOSYS)
            process->footprint.basis = BASIS_REFUSED;
        total += known_or(rollups[i].values[METRIC_PSS], 0);
        read += !code;
        process->changed = tree->changed = true;
    }
    for (size_t i = 0; read > 1 && i < count; i++)
        if (holds_memory(tree->processes.items[i]) &&
            tree->processes.items[i]->footprint.basis != BASIS_REFUSED)
            risk += overshoot_risk(tree, tree->processes.items[i], &rollups[i]);
    bool sound = risk <= 2 * NEGLIGIBLE * total;
    /* A doubtful sweep is still a lower bound once its risk is taken off, if a better one. */
    if (!sound && total - risk <= outlook->held_bytes)
        return;
    for (size_t i = 0; i < count; i++)
        if (!isnan(rollups[i].values[METRIC_PSS]))
            footprint_swept(&tree->processes.items[i]->footprint, &rollups[i],
                            sound ? 1 : 1 - risk / total);
    tree->released_bytes = 0;
    sweeper->swept_at_s = tree->now_s;
    sweeper->sweeps++;
}

void sweep_if_due(struct sweeper *sweeper, struct tree *tree)
{
    if (!tree->changed && !sweeper->wanted && tree->now_s - sweeper->swept_at_s < ROUTINE_PERIOD_S)
        return;
    struct outlook outlook = survey(tree);
    if (outlook.nominal_cost_s > 0 && due(sweeper, &outlook, tree->now_s)) {
        /* By our CPU clock: on a busy machine, being pushed aside must not use up the budget. */
        double start_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
        sweep(sweeper, tree, &outlook);
        double cost_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_s;
        sweeper->spent_s += cost_s;
        sweeper->cost_s += cost_s;
        /* A small sweep is all overhead, and says little about a large one. */
        double evidence = fmin(1, outlook.nominal_cost_s / 0.002);
        sweeper->calibration += evidence * (cost_s / outlook.nominal_cost_s - sweeper->calibration);
        outlook = survey(tree);
        sweeper->unresolved_bytes = 0;
    }
    if (outlook.doubt_bytes - sweeper->last_doubt_bytes <= 0)
        sweeper->unresolved_bytes =
            fmax(sweeper->unresolved_bytes, outlook.held_bytes + outlook.doubt_bytes);
    sweeper->last_doubt_bytes = outlook.doubt_bytes;
    sweeper->peak_bytes = fmax(sweeper->peak_bytes, outlook.held_bytes);
}
