/* The page for one parallel job. */
#include "analyze/cluster/job.h"
#include "analyze/chart/charts.h"
#include "analyze/page/pages.h"
#include "analyze/page/stack_data.h"

struct error *page_of_job(struct page *page, const struct request *request, const struct entry *job)
{
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    struct request in_order = *request;
    in_order.format = FORMAT_JSON;
    in_order.top = 64;
    TRY(job_add(&in_order, job, &answer));
    page->title = select_caption(job);
    page_open_section(page, "ranks", "");
    buffer_add_text(&page->body, "<div class=\"charts\">");
    page_add_figure(page, chart_ranks(answer.main->rows, "cpu_s"));
    page_add_figure(page, chart_ranks(answer.main->rows, "peak_memory_bytes"));
    buffer_add_text(&page->body, "</div>");
    render_html(&answer, &page->body);
    page_close_section(page);
    return page_add_job_stacks(page, request, job);
}
