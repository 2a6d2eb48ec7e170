/* The page for one run. */
#include <math.h>

#include "analyze/page/gpu_section.h"
#include "analyze/page/opening.h"
#include "analyze/page/pages.h"
#include "analyze/page/run_answers.h"
#include "analyze/page/sections.h"
#include "analyze/page/stack_data.h"
#include "analyze/page/time_data.h"
#include "analyze/tables/origin.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"
#include "writer/summary/describe.h"
#include "writer/summary/summary.h"

static void add_field(void *answer, const char *label, const char *text)
{
    answer_field(answer, label, "%s", text);
}

static void add_brief(struct page *page, const json_t *summary)
{
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    describe_fields(summary, true, add_field, &answer);
    page_open_section(page, "brief", "In brief");
    page_add_scope(page);
    render_html(&answer, &page->body);
    page_close_section(page);
}

static struct error *add_machine(struct page *page, const struct run *run)
{
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(origin_add(run, &answer));
    page_open_section(page, "machine", "Machine and command");
    render_html(&answer, &page->body);
    page_close_section(page);
    return NULL;
}

static struct error *add_stacks(const struct run_page *on)
{
    struct page *page = on->page;
    const struct facts *facts = on->facts;
    page_open_section(page, "stacks", "Flame graph");
    if (facts->has_stacks)
        TRY(page_add_stacks(page, on->choices, &facts->running, &facts->waiting));
    else
        html_element(&page->body, "p class=\"quiet\"",
                     "This run has no stacks. Record it with runprof --stacks to see them here.");
    page_close_section(page);
    return NULL;
}

struct error *page_of_run(struct page *page, const struct request *request)
{
    AUTO_ANSWER struct answer warnings;
    answer_init(&warnings);
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, &warnings));
    page->title = describe_headline(run.summary, TEXT_COLUMNS);
    AUTO_FACTS struct facts facts;
    TRY(facts_gather_by_step(&run, &facts));
    page_add_findings(page, &facts, &warnings);
    page_add_budget(page, &facts.budget);
    add_brief(page, run.summary);
    TRY(add_machine(page, &run));

    page_open_section(page, "time", "Over time");
    TRY(page_add_time(page, &run));
    page_close_section(page);

    struct request same = *request;
    same.operands = (text_array){&run.recording.path, 1};
    AUTO_RUN_PAGE struct run_page on;
    TRY(run_page_start(page, &same, &run, &facts, &on));
    TRY(page_add_gpus(&on, &run));
    TRY(add_stacks(&on));
    TRY(page_add_waits(&on));
    TRY(page_add_files(&on));
    TRY(page_add_imports(&on));
    TRY(page_add_wakeups(&on));
    TRY(page_add_holders(&on));
    page_add_run_answers(page, &facts, &same);
    TRY(page_add_role_ledgers(&on));
    TRY(page_add_thread_ledgers(&on));
    TRY(page_add_span_ledgers(&on));
    return NULL;
}
