/* capacity: how many copies fit on a node, and what to ask a scheduler for. */
#include "analyze/capacity/copies.h"
#include "analyze/capacity/sbatch.h"
#include "analyze/commands.h"
#include "analyze/store/groups.h"
#include "analyze/store/jobs.h"
#include "proc/base/file.h"
#include "proc/base/text.h"

/* One set of lines. */
struct advice {
    const char *name;
    char *caption;
    struct needs needs;
};
typedef ARRAY(struct advice) advice_list;

static void advice_free(advice_list *list)
{
    array_each (advice, list) {
        free(advice->caption);
        needs_deinit(&advice->needs);
    }
    array_free(list);
}

/* Cuts a count off the text. */
static struct error *take_count(char *text, const char *operand, long *count)
{
    char *colon = file_exists(text) ? NULL : strrchr(text, ':');
    *count = 1;
    /* A period may end in a time of day. */
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "-.0123456789")] ||
        (colon - text >= 3 && strstr(text, "..") && !select_names_one(text) &&
         strchr("T:", colon[-3])))
        return NULL;
    *colon = '\0';
    return error_wrap(parse_integer(colon + 1, 1, 1000000, count), "the count in %s", operand);
}

static bool are_steps_of_job(const char *text, const entry_list *runs)
{
    size_t jobs;
    AUTO_FREE char *terms = text_format(",%s", text), *ids = runs_distinct(runs, "job", &jobs);
    return runs->count > 1 && jobs == 1 && strstr(terms, ",job=") && !strstr(terms, "rank=");
}

static const char *wider_job_of(const struct catalog *catalog, const struct entry *run)
{
    const char *job = entry_tag(run, "job");
    size_t recordings = 0;
    array_each (entry, &catalog->entries)
        recordings += job && text_equal(entry_field(*entry, "job"), job);
    return recordings > 1 && recordings > run->ranks.count ? job : NULL;
}

static char *caption_of(const struct entry *run, size_t runs, bool needs_parameters)
{
    if (runs == 1 && !needs_parameters && run->ranks.count)
        return select_caption(run);
    return text_format("%s%s%s%s", run->name, needs_parameters && *run->parameters ? " " : "",
                       needs_parameters ? run->parameters : "",
                       runs > 1 ? short_text_format(" (from %zu runs)", runs).text : "");
}

static struct error *add_advice(const struct catalog *catalog, const char *text,
                                const entry_list *runs, advice_list *list)
{
    if (are_steps_of_job(text, runs)) {
        struct advice *advice = array_push(list);
        advice->name = runs->items[0]->name;
        advice->caption = text_format("all of job %s", entry_field(runs->items[0], "job"));
        return needs_of_steps(runs, &advice->needs);
    }
    AUTO_GROUPS group_list groups = {0};
    groups_split(runs, "name,parameters", &groups);
    array_each (group, &groups) {
        struct advice *advice = array_push(list);
        const struct entry *first = group->runs.items[0];
        advice->name = first->name;
        TRY(needs_of_runs(&group->runs, &advice->needs));
        if (group->runs.count == 1)
            advice->needs.wider_job = wider_job_of(catalog, first);
        advice->caption =
            caption_of(first, advice->needs.gap.code ? group->runs.count : advice->needs.runs,
                       groups.count > 1);
    }
    return NULL;
}

/* Of whole runs, if there is any. */
static const struct needs *largest_needs(const advice_list *list, size_t first)
{
    const struct needs *largest = &list->items[first].needs;
    for (size_t i = first + 1; i < list->count; i++) {
        const struct needs *needs = &list->items[i].needs;
        if (!needs->gap.code &&
            (largest->gap.code || needs->largest->metrics[METRIC_PEAK_MEMORY] >
                                      largest->largest->metrics[METRIC_PEAK_MEMORY]))
            largest = needs;
    }
    return largest;
}

static struct error *add_operand(const struct request *request, const char *operand,
                                 struct catalog *catalog, struct plan *plan, advice_list *list,
                                 struct answer *answer)
{
    AUTO_FREE char *text = text_copy(operand);
    AUTO_ENTRIES entry_list runs = {0};
    long count;
    size_t first = list->count;
    TRY(take_count(text, operand, &count));
    TRY(select_whole_runs(catalog, text, &runs));
    TRY(add_advice(catalog, text, &runs, list));
    const struct entry *largest = largest_needs(list, first)->largest;
    AUTO_RUN struct run run;
    TRY(run_open(&run, largest->path, request, answer));
    if (run.narrowed && first == 0)
        answer_warn(answer, "whole-run",
                    "only the count of copies is for that part of the run; the #SBATCH lines are "
                    "for all of it");
    const char *remark = runs.count > 1 ? " (its largest run)" : "";
    if (runs.items[0]->ranks.count > 1)
        remark = " (its largest rank)";
    return plan_add(&run, count, remark, plan, answer);
}

struct error *ask_capacity(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_PLAN struct plan plan;
    __attribute__((cleanup(advice_free))) advice_list list = {0};
    json_list(answer->document, "sbatch");
    TRY(plan_init(request, &plan, answer));
    size_t parts = request->operands.count ? request->operands.count : 1;
    for (size_t i = 0; i < parts; i++)
        TRY(add_operand(request, request_operand(request, i, "last"), &catalog, &plan, &list,
                        answer));
    catalog_warn(&catalog, answer);
    plan_answer(request, &plan, answer);
    for (size_t i = 0; !plan.misses_work && i < list.count; i++)
        sbatch_add(list.items[i].name, list.items[i].caption, &list.items[i].needs, answer);
    return NULL;
}
