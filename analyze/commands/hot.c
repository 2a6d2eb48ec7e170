/* hot: where the time went, by function, line, module, whole stack, import or task. */
#include "analyze/commands.h"
#include "analyze/model/polling.h"
#include "analyze/model/pool.h"
#include "analyze/store/select.h"
#include "analyze/tables/hot_function.h"
#include "analyze/tables/hot_imports.h"
#include "analyze/tables/hot_own.h"
#include "analyze/tables/hot_table.h"
#include "analyze/tables/hot_tasks.h"
#include "analyze/tables/hot_waits.h"
#include "analyze/tables/wakeups.h"
#include "proc/base/text.h"
#include "writer/reduce/views.h"

enum { USUAL_ROWS = 15, USUAL_STACKS = 5, DRAWN_DEPTH = 14, BY_STACK = 3, BY_IMPORT, BY_TASK };

static void add_stacks(const struct request *request, const struct weights *weights,
                       struct answer *answer)
{
    static const struct answer_column columns[] = {
        {"function"},     {"module"},        {"language"}, {"self_s"}, {"total_s"},
        {"self_percent"}, {"total_percent"}, {"reason"},   {"stack"},  {"qualified_name"}};
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->hidden = true;
    json_t *lines = answer_lines(answer, "");
    merged_stacks stacks = {0};
    call_tree_stacks(weights, request->interpreter, 0, &stacks);
    size_t top = request_top(request, USUAL_STACKS);
    AUTO_FREE const char **reasons = allocate(weights->seconds.count, sizeof *reasons);
    array_each (wait, &weights->waits)
        reasons[wait->stack] = weights->clock == CLOCK_CPU ? NULL : activity_name(wait->activity);
    for (size_t i = 0; i < stacks.count; i++) {
        json_t *row = json_add_object(table->rows);
        hot_set_stack(row, weights, stacks.items[i].stack, request->interpreter);
        json_set_text(row, "reason", reasons[stacks.items[i].stack]);
        hot_set_time(row, "self", stacks.items[i].seconds, weights->total_s);
        hot_set_time(row, "total", stacks.items[i].seconds, weights->total_s);
        if (!top || i < top)
            hot_draw_stack(weights, &stacks.items[i], request->interpreter,
                           top ? DRAWN_DEPTH : SIZE_MAX, lines);
    }
    array_free(&stacks);
}

/* A parallel job's are those of all its ranks that have any. */
static struct error *read_weights(const struct request *request, enum clock clock, struct run *run,
                                  struct weights *weights, bool *has_stacks, struct answer *answer)
{
    static const char *const subjects[CLOCK_KINDS] = {"CPU time", "Waiting time", "Wall time",
                                                      "Wakeups"};
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const char *text = request_operand(request, 0, "last");
    const struct entry *job;
    TRY(select_if_job(&catalog, text, &job));
    if (!job) {
        TRY(run_open(run, text, request, answer));
        run_add_title(run, request, subjects[clock], answer);
        *has_stacks = run_has_stacks(run);
        return weights_read(run, clock, request->all_threads, weights);
    }
    size_t count = 0;
    array_each (rank, &job->ranks)
        if ((*rank)->has_stacks)
            count++;
    AUTO_FREE char *caption = select_caption(job);
    answer_title(answer, "%s of %zu rank%s of %s", subjects[clock], count,
                 text_plural((double)count), caption);
    *has_stacks = count > 0;
    weights->clock = clock;
    return pool_add_entry(weights, job, request);
}

static void add_table(const struct request *request, enum ranking_key key,
                      const struct weights *shown, const struct weights *whole,
                      struct answer *answer)
{
    struct ranking_rules rules = {key, request->interpreter, request->inlined || request->own,
                                  request->python};
    struct section *table = hot_table_add(answer, "rows", "", shown, &rules, 0);
    table->shown = request_top(request, USUAL_ROWS);
    if (request->own) {
        hot_own_annotate(table, whole, key);
        hot_own_add_sources(table, answer);
    }
}

/* Whoever asks for frames that folding would hide gets them all. */
static bool wants_folding(const struct request *request)
{
    if (request->function)
        return text_after(request->function, "inside ") || text_equal(request->function, "import");
    return !request->interpreter && !request->inlined;
}

static struct error *add_view(const struct request *request, int by, bool has_stacks,
                              const struct weights *weights, struct answer *answer)
{
    if (request->own && (request->python || request->interpreter))
        return error_format("--own cannot be combined with --python or --interpreter");
    if (request->own && by == BY_IMPORT)
        return error_format("--own cannot be combined with --by import");
    if (request->own && by == BY_TASK)
        return error_format("--own cannot be combined with --by task");
    struct profile view = {0};
    if (request->own)
        view = view_own(&weights->profile);
    else if (wants_folding(request))
        view = view_folded(&weights->profile);
    struct weights shown = view.stacks.count ? weights_with_view(weights, view) : *weights;
    struct error *error = NULL;
    if (request->function && has_stacks)
        error = hot_function_add(request, &shown, answer);
    else if (by == BY_IMPORT)
        hot_imports_add(weights, request_top(request, USUAL_ROWS), answer);
    else if (by == BY_TASK)
        hot_tasks_add(weights, request_top(request, USUAL_ROWS), answer);
    else if (by == BY_STACK)
        add_stacks(request, &shown, answer);
    else
        add_table(request, by, &shown, weights, answer);
    profile_deinit(&view);
    return error;
}

struct error *ask_hot(const struct request *request, struct answer *answer)
{
    static const char *const keys[] = {
        [RANK_FUNCTION] = "function", [RANK_LINE] = "line",   [RANK_MODULE] = "module",
        [BY_STACK] = "stack",         [BY_IMPORT] = "import", [BY_TASK] = "task"};
    int by, clock;
    TRY(request_choice("by", request->by, keys, COUNT_OF(keys), &by));
    TRY(request_choice("clock", request->clock, clock_names, CLOCK_KINDS, &clock));
    AUTO_RUN struct run run = {0};
    AUTO_WEIGHTS struct weights weights = {0};
    bool has_stacks;
    TRY(read_weights(request, clock, &run, &weights, &has_stacks, answer));
    TRY(add_view(request, by, has_stacks, &weights, answer));
    if (!has_stacks) {
        answer_warn(answer, "no-stacks",
                    "this run has no stacks; record it with: runprof --stacks COMMAND");
        return NULL;
    }
    if (clock == CLOCK_WAKEUPS)
        return wakeups_finish(request, run.summary ? &run : NULL, &weights, answer);
    if (clock != CLOCK_CPU && !request->function)
        hot_waits_add(request, &weights, answer);
    struct polling polling = polling_find(&weights);
    AUTO_FREE char *remark = polling_describe(&weights, &polling);
    json_set_number(answer->document, "polling_s", polling.seconds);
    json_set_text(answer->document, "polling", remark);
    if (remark)
        answer_paragraph(answer, "%s", remark);
    AUTO_FREE char *gpu_remark = polling_describe_gpu(&weights, &polling);
    json_set_number(answer->document, "gpu_spin_s", polling.gpu_s);
    if (gpu_remark)
        answer_paragraph(answer, "%s", gpu_remark);
    weights_warn_of_folds(&weights, answer);
    weights_explain(&weights, answer);
    return NULL;
}
