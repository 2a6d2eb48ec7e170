#include "sampler/heap/census.h"

#include <math.h>

#include "proc/base/clock.h"
#include "sampler/heap/reading.h"

#define QUICK_LIMIT_S 0.005
#define THOROUGH_LIMIT_S 0.025
#define SURVEY_PERIOD_S 10.0
/* Shares of the process's anonymous memory, and the least that any of them is taken to be. */
#define DRIFT_SHARE 0.005
#define MISSING_SHARE 0.02
#define SLACK_BYTES (512 * KIB)

/* One look at a process. */
struct visit {
    struct census *census;
    struct tree *tree;
    struct process *process;
    struct ledger *ledger;
    struct naming_queue *queue;
    struct reading_round round;
    struct regions regions;
    extent_list extents;
    double anonymous_bytes; /* the kernel's total, with shared pages in full */
};

void census_list(struct census *census, struct ledger *ledger, extent_list *out)
{
    out->count = 0;
    if (ledger)
        ledger_list(ledger, out);
    array_each (extent, &census->statics.extents)
        *array_push(out) = extent;
}

static double margin(const struct visit *visit, double share)
{
    return share * visit->anonymous_bytes + SLACK_BYTES;
}

static double bytes_outside_extents(const struct visit *visit)
{
    double bytes = visit->anonymous_bytes;
    array_each (extent, &visit->extents)
        bytes -=
            residency_bytes(extent_pages(*extent)) * survey_weight(&visit->census->survey, *extent);
    return bytes;
}

static double unexplained_bytes(const struct visit *visit)
{
    double bytes = bytes_outside_extents(visit);
    for (int kind = 0; kind < HEAP_KINDS; kind++)
        bytes -= residency_bytes(visit->census->survey.pages[kind]);
    return bytes;
}

static double read_anonymous_bytes(const struct visit *visit)
{
    struct process *process = visit->process;
    struct process_status status;
    if (read_status(visit->tree->fs, process_memory_task(process),
                    process->memory_tid ? NULL : &process->status_file, &status) != 0)
        return 0;
    return memory_estimate_anonymous_rss(&status);
}

static void read_extents(struct visit *visit, enum pagemap_care care)
{
    visit->round.care = care;
    visit->round.doubted_s = visit->census->doubted_s;
    visit->round.deadline_s = clock_seconds(CLOCK_THREAD_CPUTIME_ID) +
                              (care == PAGEMAP_QUICK ? QUICK_LIMIT_S : THOROUGH_LIMIT_S);
    reading_take(&visit->round, &visit->extents);
}

static void list_extents(struct visit *visit)
{
    census_list(visit->census, visit->ledger, &visit->extents);
}

/* It moves extents, so no reading may be waiting to be undone. */
static void read_layout(struct visit *visit)
{
    struct procfs *fs = visit->tree->fs;
    if (procfs_read_list(fs, process_memory_task(visit->process), "maps", NULL) != 0)
        return;
    regions_parse(buffer_text(&fs->text), &visit->regions);
    if (!visit->regions.list.count)
        return;
    statics_update(&visit->census->statics, visit->queue, visit->process->pid,
                   &visit->regions.with_statics);
    if (visit->ledger)
        regions_mark_malloc(&visit->regions, &visit->ledger->malloc_places);
    if (visit->ledger && visit->ledger->is_incomplete)
        ledger_drop_overlapped(visit->ledger);
    list_extents(visit);
    extent_list_sort(&visit->extents);
}

static void count(struct visit *visit, enum pagemap_care care)
{
    struct census *census = visit->census;
    read_extents(visit, care);
    census->survey = survey_take(visit->round.pagemap, care, &visit->regions, &visit->extents,
                                 visit->ledger && !visit->ledger->is_incomplete);
    census->surveyed_s = visit->round.now_s;
    census->surveyed_clock_s = visit->process->clock_s;
    census->surveyed_bytes = visit->process->values[METRIC_MEMORY];
    census->outside_bytes = bytes_outside_extents(visit);
}

/* While memory grows, pages that came after the kernel's total was read do not count against it. */
static bool has_found_too_much(const struct visit *visit)
{
    double excess = -unexplained_bytes(visit) - margin(visit, MISSING_SHARE);
    return excess > 0 && excess > read_anonymous_bytes(visit) - visit->anonymous_bytes;
}

static void count_until_explained(struct visit *visit)
{
    struct census *census = visit->census;
    count(visit, PAGEMAP_QUICK);
    if (has_found_too_much(visit)) {
        census->doubted_s = visit->round.now_s;
        count(visit, PAGEMAP_QUICK);
    }
    double missing = unexplained_bytes(visit);
    census->hopeless_bytes = fmin(census->hopeless_bytes, fmax(0, missing));
    if (missing - census->hopeless_bytes > margin(visit, MISSING_SHARE)) {
        count(visit, PAGEMAP_THOROUGH);
        census->hopeless_bytes = fmax(0, unexplained_bytes(visit));
    }
}

static bool needs_survey(const struct visit *visit)
{
    const struct census *census = visit->census;
    /* Copies on write leave the kernel's total as it was. Those that its relatives make leave it
     * pages of its own, though it has not run. */
    bool has_run = visit->process->clock_s != census->surveyed_clock_s;
    bool has_gained =
        visit->process->values[METRIC_MEMORY] - census->surveyed_bytes > margin(visit, DRIFT_SHARE);
    bool may_have_copied = census->family_size > 1 && (has_run || has_gained);
    if (!census->surveyed_s || census->surveyed_s < census->doubted_s ||
        visit->round.now_s - census->surveyed_s > (may_have_copied ? 0 : SURVEY_PERIOD_S))
        return true;
    /* A survey of a growing process also counts blocks that had not been reported yet. */
    return fabs(bytes_outside_extents(visit) - census->outside_bytes) >
               margin(visit, DRIFT_SHARE) ||
           has_found_too_much(visit);
}

/* Whether a figure has risen since it last did, or since its lowest after that. */
static bool has_risen(const struct visit *visit, double *known_bytes, double bytes)
{
    bool is_higher = bytes - *known_bytes > margin(visit, DRIFT_SHARE);
    *known_bytes = is_higher ? bytes : fmin(*known_bytes, bytes);
    return is_higher;
}

/* Pages cease to be its own by going to swap, or by a fork, of which no agent may have told. */
static void note_doubts(struct visit *visit)
{
    struct census *census = visit->census;
    const double *values = visit->process->values;
    double others_bytes = memory_estimate_rss(&visit->process->memory) -
                          (values[METRIC_MEMORY] - values[METRIC_SPIKE]);
    bool is_swapped = has_risen(visit, &census->swap_bytes, known_or(values[METRIC_SWAP], 0));
    bool is_shared = has_risen(visit, &census->others_bytes, others_bytes);
    if (is_swapped || is_shared || (visit->ledger && visit->ledger->has_forked))
        census->doubted_s = visit->round.now_s;
    if (visit->ledger)
        visit->ledger->has_forked = false;
}

/* Undoes the readings since the last call, if the process has shrunk under them. */
static bool confirm(struct visit *visit, double before_bytes)
{
    bool stands = !visit->round.pagemap->has_failed &&
                  read_anonymous_bytes(visit) > before_bytes - margin(visit, MISSING_SHARE);
    if (!stands)
        reading_undo(&visit->round);
    visit->round.replaced.count = 0;
    return stands;
}

static bool look(struct visit *visit)
{
    struct census *census = visit->census;
    /* The tick's figure is corrected for the drift of the kernel's counters; a new one is not. */
    double least_bytes = visit->anonymous_bytes - visit->tree->rss_drift_bytes;
    note_doubts(visit);
    list_extents(visit);
    read_extents(visit, PAGEMAP_QUICK);
    if (!confirm(visit, least_bytes))
        return false;
    census->previous_read_s = census->read_s;
    census->read_s = visit->round.now_s;
    if (!needs_survey(visit))
        return true;
    read_layout(visit);
    if (!visit->regions.list.count)
        return false;
    struct census before = *census;
    count_until_explained(visit);
    if (confirm(visit, least_bytes))
        return true;
    *census = before;
    return false;
}

enum census_result census_take(struct census *census, struct tree *tree, struct process *process,
                               struct ledger *ledger, struct naming_queue *queue)
{
    struct pagemap pagemap;
    struct visit visit = {census,
                          tree,
                          process,
                          ledger,
                          queue,
                          {&pagemap, .now_s = tree->now_s},
                          .anonymous_bytes =
                              memory_estimate_anonymous_rss(&process->memory.status)};
    /* Without an agent, it is not known how many forks there are. */
    census->family_size = ledger ? ledger_family_size(ledger) : 1U + process->memory.shares_pages;
    visit.round.family_size = census->family_size;
    if (!pagemap_open(&pagemap, tree->fs, process_memory_task(process)))
        return read_anonymous_bytes(&visit) > 0 ? CENSUS_REFUSED : CENSUS_OVERTAKEN;
    bool is_taken = look(&visit);
    pagemap_close(&pagemap);
    reading_round_deinit(&visit.round);
    regions_deinit(&visit.regions);
    array_free(&visit.extents);
    return is_taken ? CENSUS_TAKEN : CENSUS_OVERTAKEN;
}

void census_deinit(struct census *census)
{
    statics_deinit(&census->statics);
}
