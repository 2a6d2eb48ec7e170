#include "sampler/memory/pss_scan.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "proc/base/clock.h"
#include "sampler/memory/shared_objects.h"
#include "sampler/processes/process_read.h"

#define BUDGET_SHARE 0.003
#define ALLOWANCE_S 0.1
#define LARGEST_SAVING_S 3.0
/* PSS also moves when a process outside the tree comes or goes, and nothing signals that. */
#define ROUTINE_PERIOD_S 10.0
#define ROUTINE_SHARE 0.0003
/* First guesses at the cost, which each scan corrects. */
#define SECONDS_PER_BYTE (0.01 / GIB)
#define SECONDS_PER_PROCESS 30e-6
/* No program that has begun to run has so little. */
#define EMPTY_BYTES (64 * KIB)
#define NEGLIGIBLE 0.005
/* A doubt about the peak that is this large, and stands this long, is worth all the credit. */
#define LASTING_SHARE 0.015
#define LASTING_S 0.3
/* With no credit, it gets a scan once it has stood for this many times the scan's cost. The wait
 * doubles with each such loan, so a run has only a few. */
#define FIRST_PATIENCE 4
#define STILL_STANDS_SHARE 0.9
/* A tick that takes longer than these allow was held up. */
#define HELD_UP_S 0.002
#define READ_S_PER_PROCESS 100e-6
/* Mappings are listed again once their RSS has grown by this factor, and this much. */
#define REPEAT_CHECK_GROWTH 1.1
#define REPEAT_CHECK_BYTES (4 * MIB)

void pss_scanner_init(struct pss_scanner *scanner)
{
    *scanner = (struct pss_scanner){
        .file = "smaps_rollup", .calibration = 1, .patience = FIRST_PATIENCE, .scanned_at_s = NAN};
}

struct outlook {
    double held_bytes, doubt_bytes, nominal_cost_s;
    double inherited_bytes; /* doubt that is no sign of a higher total, as about whose pages are */
};

static double most_held(const struct outlook *outlook)
{
    return outlook->held_bytes + outlook->doubt_bytes - outlook->inherited_bytes;
}

static bool holds_memory(const struct process *process)
{
    return !process->gone && process->memory.known && memory_estimate_rss(&process->memory) > 0;
}

static struct outlook survey(const struct pss_scanner *scanner, const struct tree *tree)
{
    struct outlook outlook = {.doubt_bytes = tree->released_bytes + scanner->vanishing_bytes,
                              .inherited_bytes = scanner->vanishing_bytes};
    array_each (item, &tree->processes) {
        const struct memory_estimate *memory = &(*item)->memory;
        if (!holds_memory(*item))
            continue;
        outlook.held_bytes += memory_estimate_bytes(memory);
        outlook.doubt_bytes += memory_estimate_doubt(memory) + memory_estimate_side_doubt(memory);
        outlook.inherited_bytes += memory_estimate_side_doubt(memory);
        if ((*item)->parent)
            outlook.inherited_bytes += fmin(memory->inherited_bytes, memory_estimate_doubt(memory));
        outlook.nominal_cost_s +=
            SECONDS_PER_PROCESS + SECONDS_PER_BYTE * memory_estimate_rss(memory);
    }
    return outlook;
}

static bool due(struct pss_scanner *scanner, const struct outlook *outlook, double now_s)
{
    double cost_s = outlook->nominal_cost_s * scanner->calibration;
    scanner->spent_s =
        fmax(scanner->spent_s, BUDGET_SHARE * now_s - fmax(LARGEST_SAVING_S, 2 * cost_s));
    double earned_s = BUDGET_SHARE * now_s - scanner->spent_s, credit_s = earned_s + ALLOWANCE_S;
    double age_s = now_s - known_or(scanner->scanned_at_s, 0), doubt = outlook->doubt_bytes,
           held = outlook->held_bytes;
    if (fabs(doubt - scanner->standing_doubt_bytes) > NEGLIGIBLE * held) {
        scanner->standing_doubt_bytes = doubt;
        scanner->standing_since_s = now_s;
    }
    scanner->wanted = doubt > NEGLIGIBLE * held;
    if (!scanner->wanted)
        return cost_s < earned_s && (isnan(scanner->scanned_at_s) ||
                                     age_s > fmax(ROUTINE_PERIOD_S, cost_s / ROUTINE_SHARE));
    if (cost_s < earned_s / 2 && age_s >= 0.5)
        return true;
    /* While pages are still being copied or mapped, a scan is soon out of date. */
    bool settled = doubt - scanner->last_doubt_bytes <= NEGLIGIBLE * held;
    double weight = fmin(1, 5 * doubt / fmax(held, 1));
    /* A copy on write also raises the share of the process that keeps the original. */
    bool may_be_peak = held + 2 * doubt > scanner->peak_bytes;
    if (!may_be_peak && !settled)
        return false;
    if (!may_be_peak || !settled)
        return cost_s < credit_s * weight / 8;
    double stood_s = now_s - scanner->standing_since_s;
    bool lasting = held + doubt > (1 + LASTING_SHARE) * scanner->peak_bytes &&
                   doubt > LASTING_SHARE * held && stood_s >= LASTING_S;
    if (cost_s < credit_s * (lasting ? 1 : weight))
        return true;
    /* A large doubt about the peak may overdraw the credit, once. */
    if (weight == 1 && credit_s > 0 && cost_s < credit_s + ALLOWANCE_S)
        return true;
    if (!lasting || stood_s < scanner->patience * cost_s)
        return false;
    scanner->patience *= 2;
    return true;
}

static int read_one(struct pss_scanner *scanner, struct tree *tree, const struct process *process,
                    struct rollup *out)
{
    int code = read_rollup(tree->fs, process_memory_task(process), scanner->file, out);
    struct rollup own;
    if (code != ENOENT ||
        read_rollup(tree->fs, whole_process(getpid()), scanner->file, &own) != ENOENT)
        return code;
    /* Our own is missing too, so it is the kernel that lacks the file. */
    scanner->file = strcmp(scanner->file, "smaps") != 0 ? "smaps" : NULL;
    if (scanner->file)
        return read_one(scanner, tree, process, out);
    recorder_warn(tree->recorder, "no-pss",
                  "this kernel does not show PSS; memory counts heap and stack only");
    return ENOSYS;
}

/* A scan is not atomic. A page counts too often if a process read late mapped it meanwhile, or
 * one read early let go of it. This bounds that for one process. */
static double overshoot_risk(struct tree *tree, struct process *process,
                             const struct rollup *rollup)
{
    double shared = known_or(rollup->values[METRIC_PSS] - rollup->values[METRIC_USS],
                             process->memory.status.values[METRIC_RSS]);
    /* The clock of a running process lags by a few milliseconds, which is enough to unmap much. */
    if (shared < MIB && read_cpu_seconds(tree->fs, process->pid) == process->clock_s)
        return 0;
    struct process_status after;
    read_status(tree->fs, process_memory_task(process),
                process->memory_tid ? NULL : &process->status_file, &after);
    /* Both readings are corrected by this scan, or the counters' drift would pass for change. */
    struct process_status before = process->memory.status;
    struct rss_drift drift = process->memory.drift;
    rss_drift_anchor(&drift, &before, rollup);
    rss_drift_correct(&drift, &after, INFINITY);
    double anonymous = memory_estimate_anonymous_rss(&after),
           rss = known_or(after.values[METRIC_RSS], 0);
    double mapped =
        (rss - anonymous) - (before.values[METRIC_RSS] - memory_estimate_anonymous_rss(&before));
    double dropped = fmax(before.values[METRIC_RSS], rollup->rss_bytes) - rss;
    return fmax(0, mapped) + fmax(0, fmin(dropped, shared));
}

static void take_rollup(struct tree *tree, struct process *process, const struct rollup *rollup,
                        double trust, double huge_share)
{
    bool is_mixed = tree->shared.mixed && process->memory.status.shmem_rss_bytes >= MIB;
    process->memory.unmeasured_shmem_bytes =
        is_mixed ? shared_objects_unmeasured_pss(tree, process_memory_task(process)) : 0;
    memory_estimate_scanned(&process->memory, rollup, trust);
    nonresident_scanned(&process->memory.nonresident, &process->memory.status, rollup, huge_share);
    /* For any counter that the metric table takes from this file. */
    process_totals_read(&process->totals, rollup->values, rollup->values);
}

/* While exit or exec frees an address space, /proc no longer shows it, but it still has its share
 * of every page. The others' readings may be short by this much. */
static double vanishing_share(const struct tree *tree)
{
    double bytes = 0;
    array_each (item, &tree->processes) {
        const struct process *process = *item;
        if (process_is_living(process) && process->memory.known && !process->borrows_memory &&
            memory_estimate_rss(&process->memory) < EMPTY_BYTES)
            bytes += known_or(process->values[METRIC_HIGH_WATER], 0) / 2;
    }
    return bytes;
}

/* No file says who shares which huge pages, so the tree is taken to hold as many as the process
 * that shares the most. */
static double hugetlb_share(const struct rollup *rollups, size_t count)
{
    double most_bytes = 0, sum_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        most_bytes = fmax(most_bytes, rollups[i].shared_hugetlb_bytes);
        sum_bytes += known_or(rollups[i].shared_hugetlb_bytes, 0);
    }
    return sum_bytes > 0 ? most_bytes / sum_bytes : 1;
}

static void scan_pss(struct pss_scanner *scanner, struct tree *tree, const struct outlook *outlook)
{
    size_t count = tree->processes.count, read = 0;
    AUTO_FREE struct rollup *rollups = allocate(count, sizeof *rollups);
    double total = 0, risk = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *process = tree->processes.items[i];
        rollups[i].values[METRIC_PSS] = NAN;
        if (!holds_memory(process))
            continue;
        int code = scanner->file ? read_one(scanner, tree, process, &rollups[i]) : ENOSYS;
        if (code == EACCES || code == EPERM)
            process_warn_unreadable(tree, process, "pss-unreadable", "shared and mapped memory");
        if (code == EACCES || code == EPERM || code == ENOSYS)
            process->memory.basis = BASIS_REFUSED;
        /* It has just ended, and the others' readings have its share. */
        if ((code == ESRCH || code == ENOENT) && scanner->file)
            process_confirm_memory(tree, process);
        total += known_or(rollups[i].values[METRIC_PSS], 0);
        read += !code;
        process->changed = tree->changed = true;
    }
    for (size_t i = 0; read > 1 && i < count; i++)
        if (holds_memory(tree->processes.items[i]) &&
            tree->processes.items[i]->memory.basis != BASIS_REFUSED)
            risk += overshoot_risk(tree, tree->processes.items[i], &rollups[i]);
    bool sound = risk <= 2 * NEGLIGIBLE * total;
    /* A doubtful scan is still a lower bound once its risk is taken off, if a better one. */
    if (!sound && total - risk <= outlook->held_bytes)
        return;
    double trust = sound ? 1 : 1 - risk / total, huge_share = hugetlb_share(rollups, count);
    for (size_t i = 0; i < count; i++)
        if (!isnan(rollups[i].values[METRIC_PSS]))
            take_rollup(tree, tree->processes.items[i], &rollups[i], trust, huge_share);
    tree->released_bytes = 0;
    scanner->vanishing_bytes = fmin(vanishing_share(tree), total);
    scanner->scanned_at_s = tree->now_s;
    scanner->scans++;
}

static bool may_have_new_repeats(const struct tree *tree, const struct memory_estimate *memory)
{
    return memory->status.virtual_bytes != memory->checked_virtual_bytes &&
           memory->status.values[METRIC_HIGH_WATER] > tree->largest_seen_bytes / 4 &&
           memory_estimate_mapped_rss(memory) >
               REPEAT_CHECK_GROWTH * memory->checked_mapped_bytes + REPEAT_CHECK_BYTES;
}

/* RSS and its high-water mark count a page again for each mapping of it. */
static void look_for_repeated_mappings(struct pss_scanner *scanner, struct tree *tree)
{
    array_each (item, &tree->processes) {
        struct memory_estimate *memory = &(*item)->memory;
        /* Half of the allowance is kept for scans. */
        if (scanner->spent_s > BUDGET_SHARE * tree->now_s + ALLOWANCE_S / 2)
            return;
        if (!(*item)->changed || !holds_memory(*item) || !may_have_new_repeats(tree, memory))
            continue;
        double start_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
        AUTO_HOLDINGS holding_array mappings = {0};
        read_mapped_holdings(tree->fs, process_memory_task(*item), "maps", &mappings);
        memory->repeated_bytes = fmax(memory->repeated_bytes, holdings_repeated_bytes(&mappings));
        memory->checked_virtual_bytes = memory->status.virtual_bytes;
        memory->checked_mapped_bytes = memory_estimate_mapped_rss(memory);
        scanner->spent_s += clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_s;
    }
}

static void scan_if_due(struct pss_scanner *scanner, struct tree *tree)
{
    if (!tree->changed && !scanner->wanted &&
        tree->now_s - scanner->scanned_at_s < ROUTINE_PERIOD_S)
        return;
    struct outlook outlook = survey(scanner, tree);
    if (outlook.nominal_cost_s > 0 && due(scanner, &outlook, tree->now_s)) {
        /* By our CPU clock: on a busy machine, being pushed aside must not use up the budget. */
        double start_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
        scan_pss(scanner, tree, &outlook);
        double cost_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - start_s;
        scanner->spent_s += cost_s;
        scanner->cost_s += cost_s;
        /* A small scan is all overhead, and says little about a large one. */
        double evidence = fmin(1, outlook.nominal_cost_s / 0.002);
        scanner->calibration += evidence * (cost_s / outlook.nominal_cost_s - scanner->calibration);
        /* It says nothing of a moment that has passed. */
        if (most_held(&outlook) >= STILL_STANDS_SHARE * scanner->unresolved_bytes)
            scanner->unresolved_bytes = 0;
        outlook = survey(scanner, tree);
    }
    if (outlook.doubt_bytes - scanner->last_doubt_bytes <= 0)
        scanner->unresolved_bytes = fmax(scanner->unresolved_bytes, most_held(&outlook));
    scanner->last_doubt_bytes = outlook.doubt_bytes;
}

/* If we were pushed aside in the middle of a tick, one process may have freed memory after it was
 * read, and another have taken as much before. Only what is still held was held together. */
static void confirm_if_held_up(struct tree *tree)
{
    double usual_s = HELD_UP_S + READ_S_PER_PROCESS * (double)tree->processes.count;
    if (tree->fs->stand_in || clock_now() - tree->launch_s - tree->now_s < usual_s)
        return;
    array_each (item, &tree->processes)
        if (holds_memory(*item) && read_cpu_seconds(tree->fs, (*item)->pid) != (*item)->clock_s)
            process_confirm_memory(tree, *item);
    shared_objects_confirm(tree);
}

void pss_scan_if_due(struct pss_scanner *scanner, struct tree *tree)
{
    shared_objects_follow(tree);
    if (tree->changed)
        look_for_repeated_mappings(scanner, tree);
    scan_if_due(scanner, tree);
    if (!tree->changed)
        return;
    confirm_if_held_up(tree);
    scanner->peak_bytes = fmax(scanner->peak_bytes, survey(scanner, tree).held_bytes);
}
