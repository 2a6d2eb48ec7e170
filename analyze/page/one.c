/* The page for one run. */
#include <math.h>

#include "analyze/findings/findings.h"
#include "analyze/page/pages.h"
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

static void add_tiles(struct page *page, const json_t *summary)
{
    static const struct {
        enum metric metric;
        const char *label;
    } tiles[] = {{METRIC_WALL, "Wall time"},
                 {METRIC_CPU, "CPU time"},
                 {METRIC_PEAK_MEMORY, "Peak memory"},
                 {METRIC_IDLE_SHARE, "Idle"}};
    buffer_add_text(&page->body, "<div class=\"tiles\">");
    for (size_t i = 0; i < COUNT_OF(tiles); i++)
        buffer_format(
            &page->body, "<div><span>%s</span><b>%s</b></div>", tiles[i].label,
            human(metric_table[tiles[i].metric].unit, summary_metric(summary, tiles[i].metric))
                .text);
    buffer_add_text(&page->body, "</div>\n");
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

static struct error *add_stacks(struct page *page, const struct facts *facts)
{
    page_open_section(page, "stacks", "Where the time went");
    if (facts->has_stacks)
        TRY(page_add_stacks(page, &facts->running, &facts->waiting));
    else
        html_element(&page->body, "p class=\"quiet\"",
                     "This run has no stacks. Record it with runprof --stacks to see them here.");
    page_close_section(page);
    return NULL;
}

struct error *page_of_run(struct page *page, const struct request *request)
{
    AUTO_ANSWER struct answer summary;
    answer_init(&summary);
    AUTO_RUN struct run run;
    TRY(run_open(&run, request_operand(request, 0, "last"), request, &summary));
    page->title = describe_headline(run.summary, TEXT_COLUMNS);
    AUTO_FACTS struct facts facts;
    TRY(facts_gather(&run, &facts));
    findings_add(&facts, &summary);
    describe_fields(run.summary, true, add_field, &summary);
    page_open_section(page, "summary", "");
    add_tiles(page, run.summary);
    render_html(&summary, &page->body);
    page_close_section(page);

    page_open_section(page, "time", "Over time");
    TRY(page_add_time(page, &run));
    page_close_section(page);
    TRY(add_stacks(page, &facts));

    /* The node that it ran on, not the one that makes the page. */
    struct request same = *request;
    same.operands = (text_array){&run.recording.path, 1};
    same.node_as_recorded = true;
    same.memory_bytes = summary_number(run.summary, "allocation", "memory_bytes");
    same.cores = summary_number(run.summary, "allocation", "cores");
    page_add_answer(page, "roles", "Who used what", ask_procs, &same);
    if (facts.metrics[METRIC_PEAK_THREADS] > 1) {
        struct request by_thread = same;
        by_thread.by = "thread";
        page_add_answer(page, "threads", "Threads", ask_procs, &by_thread);
    }
    page_add_answer(page, "spans", "Marked sections", ask_spans, &same);
    page_add_answer(page, "capacity", "How many copies fit on this node", ask_capacity, &same);
    return add_machine(page, &run);
}
