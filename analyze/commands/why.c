/* why: where the wall time went, and what could be done about it. */
#include "analyze/cluster/slowest.h"
#include "analyze/commands.h"
#include "analyze/findings/findings.h"
#include "analyze/store/select.h"
#include "analyze/tables/budget_table.h"

/* Findings are about a whole run, so a part of one gets only its budget. */
static struct error *explain_part(struct run *run, size_t top, struct answer *answer)
{
    AUTO_WEIGHTS struct weights weights = {0};
    AUTO_BUDGET struct budget budget = {0};
    TRY(weights_start(run, &weights));
    TRY(budget_read(run, run_has_stacks(run) ? &weights.profile : NULL, &budget));
    json_set_number(answer->document, "wall_s", budget.wall_s);
    answer_field(answer, "Wall", "%s", human_seconds(budget.wall_s).text);
    budget_table_add(answer, "rows", "", &budget, top);
    json_list(answer->document, "findings");
    answer_paragraph(answer, "Findings are given only for a whole run.");
    if (run->folded)
        answer_warn(answer, "folded-window",
                    "this run's samples were folded over stretches of time, and each is taken to "
                    "be spread evenly");
    return NULL;
}

static struct error *explain_whole(struct run *run, size_t top, const struct slowest_rank *slowest,
                                   struct answer *answer)
{
    AUTO_FACTS struct facts facts;
    TRY(facts_gather(run, &facts));
    facts.ranks = slowest->balance;
    json_set_number(answer->document, "wall_s", facts.budget.wall_s);
    answer_field(answer, "Wall", "%s", human_seconds(facts.budget.wall_s).text);
    budget_table_add(answer, "rows", "", &facts.budget, top);
    slowest_rank_add_waits(slowest, answer);
    findings_add(&facts, answer);
    return NULL;
}

struct error *ask_why(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const char *text = request_operand(request, 0, "last");
    const struct entry *job;
    TRY(select_if_job(&catalog, text, &job));
    AUTO_SLOWEST_RANK struct slowest_rank slowest = {0};
    if (job)
        TRY(slowest_rank_find(job, request, &slowest));
    AUTO_RUN struct run run;
    TRY(run_open(&run, job ? slowest.entry->path : text, request, answer));
    if (run_is_imported(&run))
        return error_format("%s was imported, so it has totals but no samples to explain", text);
    if (job)
        slowest_rank_add_title(&slowest, job, answer);
    else
        run_add_title(&run, request, "Wall time", answer);
    size_t top = request_top(request, BUDGET_USUAL_ROWS);
    if (run.narrowed) {
        TRY(explain_part(&run, top, answer));
        slowest_rank_add_waits(&slowest, answer);
    } else {
        TRY(explain_whole(&run, top, &slowest, answer));
    }
    if (!run_has_stacks(&run))
        answer_warn(answer, "no-stacks",
                    "to see where it computes and what it waits for, record it with: runprof "
                    "--stacks COMMAND");
    return NULL;
}
