#include "analyze/capacity/needs.h"

#include <math.h>

#include "analyze/store/groups.h"
#include "analyze/store/jobs.h"
#include "proc/base/text.h"
#include "writer/store.h"

/* Steps that share less time than this only met as one ended. */
#define OVERLAP_S 1.0

void needs_deinit(struct needs *needs)
{
    free(needs->gap.words);
}

/* Takes over the gap's words. The first gap stays, unless memory explains it. */
static void set_gap(struct needs *needs, const char *subject, struct gap gap)
{
    if (gap.code && (!needs->gap.code || (text_equal(gap.code, "out-of-memory") &&
                                          !text_equal(needs->gap.code, gap.code)))) {
        free(needs->gap.words);
        needs->gap = (struct gap){gap.code, text_format("%s %s.", subject, gap.words)};
    }
    free(gap.words);
}

static const struct entry *larger_of(const struct entry *a, const struct entry *b)
{
    return !a || b->metrics[METRIC_PEAK_MEMORY] > known_or(a->metrics[METRIC_PEAK_MEMORY], 0) ? b
                                                                                              : a;
}

static bool needs_more_cores(const struct core_need *a, const struct core_need *b)
{
    return a->cores != b->cores ? a->cores > b->cores : a->slowdown > b->slowdown;
}

static bool runs_mpirun(const json_t *summary)
{
    const char *program =
        text_basename(json_as_text(json_array_get(json_object_get(summary, "command"), 0)));
    return text_after(program, "mpirun") || text_after(program, "mpiexec");
}

struct node {
    struct memory_tally memory;
    struct gpu_tally gpus;
};

static struct error *add_rank(const struct entry *rank, struct node *node, struct needs *needs)
{
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, rank));
    set_gap(needs, needs->tasks > 1 ? short_text_format("Rank %ld", entry_rank(rank)).text : "It",
            gap_find(&run));
    needs->largest = larger_of(needs->largest, rank);
    if (needs->gap.code)
        return NULL;
    struct core_need cores;
    TRY(memory_tally_add(&node->memory, &run));
    TRY(core_need_read(&run, &cores));
    gpu_tally_add(&node->gpus, run.summary);
    if (needs_more_cores(&cores, &needs->cores))
        needs->cores = cores;
    needs->starts_own_ranks = runs_mpirun(run.summary);
    return NULL;
}

static struct error *add_node(const entry_list *ranks, struct needs *needs)
{
    struct node node = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < ranks->count; i++)
        error = add_rank(ranks->items[i], &node, needs);
    struct gpu_need gpus = gpu_tally_finish(&node.gpus);
    if (needs->nodes++ == 0)
        needs->gpus = gpus;
    gpu_need_cover(&needs->gpus, gpus);
    needs->tasks_per_node = fmax(needs->tasks_per_node, (double)ranks->count);
    struct memory_need memory = memory_tally_finish(&node.memory);
    memory_need_cover(&needs->memory, &memory);
    return error;
}

static struct gap find_missing_ranks(const struct entry *launch)
{
    long size =
        launch->ranks.count ? job_size(launch) : strtol(entry_field(launch, "ranks"), NULL, 10);
    if (!launch->ranks.count && entry_rank(launch) >= 0 && size > 1)
        return (struct gap){"one-rank",
                            text_format("is one rank of %ld. Select job=%s for them all", size,
                                        entry_field(launch, "job"))};
    long missing = launch->ranks.count ? size - (long)launch->ranks.count : 0;
    if (missing > 0)
        return (struct gap){"missing-ranks",
                            text_format("has no recording of %ld of its %ld ranks. Record it with "
                                        "a store that all nodes share",
                                        missing, size)};
    return (struct gap){0};
}

static struct error *read_launch(const struct entry *launch, struct needs *out)
{
    const entry_list alone = {(struct entry **)&launch, 1},
                     *ranks = launch->ranks.count ? &launch->ranks : &alone;
    *out = (struct needs){.runs = 1,
                          .steps = 1,
                          .tasks = (double)ranks->count,
                          .wall_s = launch->metrics[METRIC_WALL],
                          .shortest_s = launch->metrics[METRIC_WALL]};
    set_gap(out, "It", find_missing_ranks(launch));
    AUTO_GROUPS group_list nodes = {0};
    groups_split(ranks, "node,host", &nodes);
    array_each (node, &nodes)
        TRY(add_node(&node->runs, out));
    return NULL;
}

/* Makes `needs` enough for `other` too, which runs at another time. */
static void cover(struct needs *needs, const struct needs *other)
{
    if (!needs->runs) {
        struct gap gap = needs->gap;
        *needs = *other;
        needs->gap = gap;
        return;
    }
    needs->runs++;
    needs->largest = larger_of(needs->largest, other->largest);
    needs->nodes = fmax(needs->nodes, other->nodes);
    needs->tasks = fmax(needs->tasks, other->tasks);
    needs->tasks_per_node = fmax(needs->tasks_per_node, other->tasks_per_node);
    memory_need_cover(&needs->memory, &other->memory);
    if (needs_more_cores(&other->cores, &needs->cores))
        needs->cores = other->cores;
    gpu_need_cover(&needs->gpus, other->gpus);
    needs->wall_s = fmax(needs->wall_s, other->wall_s);
    needs->shortest_s = fmin(needs->shortest_s, other->shortest_s);
    needs->starts_own_ranks |= other->starts_own_ranks;
}

/* A run that was cut short needs at least what it got to. */
static bool went_further(const struct entry *partial, const struct needs *seen,
                         const struct needs *whole)
{
    double bytes = seen->largest->metrics[METRIC_PEAK_MEMORY],
           whole_bytes = whole->largest->metrics[METRIC_PEAK_MEMORY];
    if (text_equal(seen->gap.code, "out-of-memory"))
        return bytes > whole_bytes;
    if (!text_in_list(seen->gap.code, "stopped unfinished running swapped"))
        return false;
    return bytes > 1.05 * whole_bytes || partial->metrics[METRIC_WALL] > whole->wall_s;
}

static void judge_partial_runs(const entry_list *runs, struct needs *each, struct needs *out)
{
    for (size_t i = runs->count; i-- > 0;) {
        if (!each[i].gap.code)
            continue;
        out->left_out++;
        if (out->gap.code || (out->runs && !went_further(runs->items[i], &each[i], out)))
            continue;
        const char *preface = out->runs ? "went further than the whole runs, but is partial"
                                        : "is the latest, and none is whole";
        out->gap.code = each[i].gap.code;
        out->gap.words = runs->count == 1
                             ? text_copy(each[i].gap.words)
                             : text_format("Run %.*s %s. %s", SHORT_ID_LENGTH, runs->items[i]->id,
                                           preface, each[i].gap.words);
        out->largest = out->runs ? out->largest : each[i].largest;
    }
}

struct error *needs_of_runs(const entry_list *runs, struct needs *out)
{
    *out = (struct needs){0};
    AUTO_FREE struct needs *each = allocate(runs->count, sizeof *each);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < runs->count; i++) {
        error = read_launch(runs->items[i], &each[i]);
        if (!error && !each[i].gap.code)
            cover(out, &each[i]);
    }
    if (!error)
        judge_partial_runs(runs, each, out);
    for (size_t i = 0; i < runs->count; i++)
        needs_deinit(&each[i]);
    return error;
}

static double end_of(const struct entry *run)
{
    return run->started_s + run->metrics[METRIC_WALL];
}

/* A batch script's own run has the job's tag too. Of it, only its length and its end count. */
static bool is_script(const struct entry *run, const entry_list *steps)
{
    array_each (step, steps)
        if (!run->ranks.count && (*step)->ranks.count && (*step)->started_s > run->started_s &&
            (*step)->started_s < end_of(run))
            return true;
    return false;
}

static struct error *add_script(const struct entry *script, struct needs *needs)
{
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, script));
    set_gap(needs, "Its script", gap_in_ending(run.summary));
    return NULL;
}

static struct error *add_step(const struct entry *step, double *node_cores, struct needs *needs)
{
    AUTO_NEEDS struct needs one;
    TRY(read_launch(step, &one));
    if (one.gap.code && !needs->gap.code)
        needs->gap =
            (struct gap){one.gap.code, text_format("Its step %s (%.*s) is partial. %s", step->name,
                                                   SHORT_ID_LENGTH, step->id, one.gap.words)};
    *node_cores = fmax(*node_cores, one.tasks_per_node * one.cores.cores);
    cover(needs, &one);
    return NULL;
}

/* A job that was requeued starts its steps again. Gives the first of its last attempt. */
static size_t last_attempt(const entry_list *steps)
{
    AUTO_NAMES struct names seen = {0};
    for (size_t i = steps->count; i-- > 0;) {
        const struct entry *step = steps->items[i];
        if (!step->ranks.count)
            continue;
        AUTO_FREE char *key = text_format("%s %s %s", entry_field(step, "step"),
                                          entry_field(step, "turn"), step->parameters);
        size_t known = seen.texts.count;
        if (names_intern(&seen, key) < known)
            return i + 1;
    }
    return 0;
}

struct error *needs_of_steps(const entry_list *steps, struct needs *out)
{
    *out = (struct needs){0};
    double node_cores = 0, end_s = -INFINITY, steps_end_s = -INFINITY;
    size_t first = last_attempt(steps);
    for (size_t i = first; i < steps->count; i++) {
        const struct entry *step = steps->items[i];
        end_s = fmax(end_s, end_of(step));
        if (is_script(step, steps)) {
            TRY(add_script(step, out));
            continue;
        }
        TRY(add_step(step, &node_cores, out));
        if (fmin(steps_end_s, end_of(step)) - step->started_s >
            fmin(OVERLAP_S, step->metrics[METRIC_WALL] / 2))
            set_gap(out, "Its steps",
                    (struct gap){
                        "steps-overlap",
                        text_copy(
                            "ran at the same time, and are not added up. Select one with step=N")});
        steps_end_s = fmax(steps_end_s, end_of(step));
    }
    out->steps = out->runs;
    out->runs = 1;
    out->wall_s = out->shortest_s = end_s - steps->items[first]->started_s;
    /* A step with few tasks may use the cores of the others. */
    out->cores_per_task = ceil(node_cores / out->tasks_per_node);
    return NULL;
}
