#include "analyze/page/stack_data.h"

#include <math.h>

#include "analyze/model/pool.h"
#include "analyze/page/counter_data.h"
#include "analyze/page/import_section.h"
#include "analyze/page/stack_tree.h"
#include "analyze/page/wait_section.h"

enum { RUNNING, WAITING, VIEWS };
enum { MOST_RUNNING_CELLS = 90000, MOST_WAITING_CELLS = 30000 };

struct placed_stacks {
    json_t *stacks;
    long *nodes[VIEWS]; /* by stack */
};

static void placed_stacks_deinit(struct placed_stacks *placed)
{
    free(placed->nodes[RUNNING]);
    free(placed->nodes[WAITING]);
}
#define AUTO_PLACED __attribute__((cleanup(placed_stacks_deinit)))

static void put_whole(json_t *stacks, const struct weights *view, const long *node_of_stack)
{
    size_t count = json_array_size(json_list(stacks, "nodes"));
    AUTO_FREE double *seconds = allocate(count, sizeof *seconds);
    for (size_t stack = 0; stack < view->seconds.count; stack++)
        if (node_of_stack[stack] != NO_ROW)
            seconds[node_of_stack[stack]] += view->seconds.items[stack];
    AUTO_BUFFER struct buffer text = {0};
    for (size_t node = 0; node < count; node++)
        ledger_pack(&text, seconds[node] * 1e6);
    json_array_append_new(json_list(stacks, "whole"), json_from_text(buffer_text(&text)));
}

static struct placed_stacks put_tree(struct page *page, const struct weights *const views[VIEWS])
{
    struct placed_stacks placed = {json_section(page->data, "stacks")};
    stack_tree_put(placed.stacks, STACKS_BY_LINE, views, VIEWS, placed.nodes);
    for (int view = 0; view < VIEWS; view++)
        put_whole(placed.stacks, views[view], placed.nodes[view]);
    return placed;
}

/* A selection may have time for these two, though the whole run has none. A run's last stack is
 * that of the CPU time which no sample saw. */
static void put_remarks(const struct placed_stacks *placed, const struct weights *running)
{
    long last = (long)running->seconds.count - 1, unseen = placed->nodes[RUNNING][last];
    if (unseen == NO_ROW)
        unseen =
            stack_tree_add_remark(placed->stacks, profile_frame(&running->profile, last)->function);
    json_set_number(placed->stacks, "unseenNode", (double)unseen);
    json_set_number(placed->stacks, "othersNode",
                    (double)stack_tree_add_remark(placed->stacks, "[small stacks, merged]"));
}

struct stack_scan {
    const struct weights *const *views;
    const long *nodes[VIEWS];
    struct ledger *ledgers[VIEWS];
    double longest_fold_s;
};

static void add_sample(void *context, const struct stack_sample *sample)
{
    struct stack_scan *scan = context;
    int view = activity_is_cpu(sample->activity) ? RUNNING : WAITING;
    double seconds = weights_of_sample(scan->views[view], sample);
    long node = scan->nodes[view][sample->stack];
    if (node == NO_ROW || !(seconds > 0))
        return;
    ledger_add_sample(scan->ledgers[view], node, sample, seconds);
    if (sample_is_folded(scan->views[view]->run, sample))
        scan->longest_fold_s = fmax(scan->longest_fold_s, sample->end_s - sample->start_s);
}

/* `views` are one run's, and their stacks are those of the tree's from `first` on. */
static struct error *add_ledgers(const struct run_choices *choices,
                                 const struct weights *const views[VIEWS],
                                 const struct placed_stacks *placed, const size_t first[VIEWS],
                                 size_t stack_count, double *longest_fold_s)
{
    AUTO_LEDGER struct ledger running = ledger_start(choices, "stacks", "running", UNIT_SECONDS);
    AUTO_LEDGER struct ledger waiting = ledger_start(choices, "stacks", "waiting", UNIT_SECONDS);
    running.most_cells = MOST_RUNNING_CELLS;
    waiting.most_cells = MOST_WAITING_CELLS;
    struct stack_scan scan = {
        views,
        {placed->nodes[RUNNING] + first[RUNNING], placed->nodes[WAITING] + first[WAITING]},
        {&running, &waiting}};
    TRY(samples_scan(choices->run, stack_count, LEDGER_SAMPLE_COLUMNS, add_sample, &scan));
    *longest_fold_s = fmax(*longest_fold_s, scan.longest_fold_s);
    return NULL;
}

static void add_notes(struct page *page, const struct weights *running, double longest_fold_s)
{
    AUTO_ANSWER struct answer notes;
    answer_init(&notes);
    weights_explain(running, &notes);
    if (longest_fold_s > 0)
        answer_paragraph(&notes,
                         "Samples were folded, and are placed in time only to about %s. For a "
                         "shorter stretch the stacks below are an estimate.",
                         human_seconds(longest_fold_s).text);
    buffer_add_text(&page->body, "<div class=\"whole-run\">");
    render_html(&notes, &page->body);
    buffer_add_text(&page->body, "</div>");
}

static size_t fewer(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A journal may have grown between two readings, so they need not have the same stacks. */
static size_t common_stacks(const struct weights *const views[VIEWS])
{
    return fewer(views[RUNNING]->seconds.count, views[WAITING]->seconds.count);
}

struct error *page_add_stacks(struct page *page, const struct run_choices *choices,
                              const struct weights *running, const struct weights *waiting)
{
    const struct weights *const views[] = {running, waiting};
    AUTO_PLACED struct placed_stacks placed = put_tree(page, views);
    put_remarks(&placed, running);
    double longest_fold_s = 0;
    TRY(add_ledgers(choices, views, &placed, (size_t[VIEWS]){0}, common_stacks(views),
                    &longest_fold_s));
    add_notes(page, running, longest_fold_s);
    return NULL;
}

/* Where a rank's stacks lie in the job's pools. */
struct pooled_rank {
    const struct entry *entry;
    size_t first[VIEWS], stack_count;
};

struct job_stacks {
    struct weights pools[VIEWS];
    ARRAY(struct pooled_rank) ranks;
    struct placed_stacks placed;
    struct choices choices;
    struct wait_section waits;
    struct live_table imports;
    double longest_fold_s;
};

static void job_stacks_deinit(struct job_stacks *job)
{
    weights_deinit(&job->pools[RUNNING]);
    weights_deinit(&job->pools[WAITING]);
    array_free(&job->ranks);
    placed_stacks_deinit(&job->placed);
    choices_deinit(&job->choices);
    wait_section_deinit(&job->waits);
    live_table_deinit(&job->imports);
}

static struct error *pool_rank(struct job_stacks *job, const struct request *request,
                               const struct entry *entry)
{
    struct pooled_rank rank = {entry, .stack_count = SIZE_MAX};
    for (int view = 0; view < VIEWS; view++) {
        rank.first[view] = job->pools[view].seconds.count;
        TRY(pool_add_whole(&job->pools[view], entry, request));
        rank.stack_count =
            fewer(rank.stack_count, job->pools[view].seconds.count - rank.first[view]);
    }
    *array_push(&job->ranks) = rank;
    return NULL;
}

static struct error *add_rank(struct job_stacks *job, const struct pooled_rank *rank)
{
    AUTO_RUN struct run run;
    TRY(run_open_whole(&run, rank->entry));
    AUTO_WEIGHTS struct weights running = {0}, waiting = {0};
    TRY(weights_read_both(&run, &running, &waiting));
    AUTO_RUN_CHOICES struct run_choices choices;
    TRY(choices_add_run(&job->choices, &run, entry_field(rank->entry, "rank"), &choices));
    TRY(counter_data_add(&choices, "cpu", METRIC_CPU));
    TRY(add_ledgers(&choices, (const struct weights *const[]){&running, &waiting}, &job->placed,
                    rank->first, rank->stack_count, &job->longest_fold_s));
    TRY(wait_section_add_run(&job->waits, &choices, &waiting));
    return import_section_add_run(&job->imports, &choices, &running);
}

struct error *page_add_job_stacks(struct page *page, const struct request *request,
                                  const struct entry *entry)
{
    __attribute__((cleanup(job_stacks_deinit))) struct job_stacks job = {
        .pools = {{.clock = CLOCK_CPU}, {.clock = CLOCK_WAIT}}};
    array_each (rank, &entry->ranks)
        if ((*rank)->has_stacks)
            TRY(pool_rank(&job, request, *rank));
    if (!job.ranks.count)
        return NULL;
    const struct weights *running = &job.pools[RUNNING], *waiting = &job.pools[WAITING];
    job.placed = put_tree(page, (const struct weights *const[]){running, waiting});
    put_remarks(&job.placed, running);
    page_open_section(page, "stacks", "Where the time went, in the ranks that have stacks");
    add_notes(page, running, 0);
    page_close_section(page);
    wait_section_add(page, waiting, &job.waits);
    import_section_add(page, running, &job.imports);
    choices_init(&job.choices, page, job.ranks.count);
    array_each (rank, &job.ranks)
        TRY(add_rank(&job, rank));
    return NULL;
}
