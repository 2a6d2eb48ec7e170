#include "analyze/page/rank_table.h"

#include <math.h>

#include "analyze/chart/charts.h"
#include "analyze/page/figures.h"
#include "analyze/store/jobs.h"
#include "analyze/tables/timer_table.h"
#include "proc/base/text.h"

/* Five figures are more than the page shows, and a job may have tens of thousands of rows. */
static json_t *brief_number(double value)
{
    return json_from_number(strtod(short_text_format("%.5g", value).text, NULL));
}

/* Column by column. A text is its place in "texts", since nodes and functions repeat. */
static void put_rows(json_t *table, const json_t *rows)
{
    static const char *const numbers[] = {"wall_s",
                                          "cpu_s",
                                          "work_s",
                                          "mpi_polling_s",
                                          "peak_memory_bytes",
                                          "gpu_utilization",
                                          "peak_gpu_memory_bytes"},
                             *const texts[] = {"host", "status", "hottest"};
    struct names seen = {0};
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        json_array_append(json_list(table, "rank"), json_object_get(row, "rank"));
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            json_array_append_new(json_list(table, numbers[k]),
                                  brief_number(json_number_at(row, numbers[k])));
        for (size_t k = 0; k < COUNT_OF(texts); k++)
            json_array_append_new(
                json_list(table, texts[k]),
                json_integer((json_int_t)names_intern(&seen, json_text_at(row, texts[k]))));
    }
    array_each (text, &seen.texts)
        json_array_append_new(json_list(table, "texts"), json_from_text(*text));
    names_deinit(&seen);
}

void page_add_ranks(struct page *page, const struct answer *job)
{
    const json_t *rows = job->main->rows;
    double straggler = json_number_at(job->document, "straggler");
    json_t *data = json_section(page->data, "job");
    json_set_number(data, "straggler", straggler);
    put_rows(json_section(data, "ranks"), rows);
    page_open_charts(page);
    page_add_chart(page, chart_ranks(rows, "cpu_s", straggler));
    page_add_chart(page, chart_ranks(rows, "peak_memory_bytes", NAN));
    page_close_charts(page);
}

struct error *page_add_rank_timers(struct page *page, const struct request *request,
                                   const struct entry *job)
{
    AUTO_TIMERS timer_list timers = {0};
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(timer_table_read(request, job, &answer, &timers));
    if (!timers.count)
        return NULL;
    json_t *rows = timer_table_add(&answer, "rows", "", &timers, job)->rows;
    while (json_array_size(rows) > HTML_MOST_ROWS)
        json_array_remove(rows, json_array_size(rows) - 1);
    json_object_set(json_section(page->data, "job"), "timers", rows);
    page_open_section(page, "timers", "Timers across ranks");
    page_add_scope(page);
    buffer_add_text(&page->body, "<p class=\"quiet\">Each time is a rank's total, among the ranks "
                                 "that have the timer. Timers may lie inside one another.");
    if (timers.count > HTML_MOST_ROWS)
        buffer_format(&page->body, " These are the longest %d of %zu.", HTML_MOST_ROWS,
                      timers.count);
    buffer_add_text(&page->body, "</p>");
    page_close_section(page);
    return NULL;
}

json_t *rank_timers(const struct page *page, const struct entry *rank)
{
    const json_t *rows = json_object_get(json_object_get(page->data, "job"), "timers"), *row;
    json_t *totals = rows ? json_array() : NULL;
    size_t i;
    json_array_foreach (rows, i, row) {
        AUTO_FREE char *metric = text_format(SPAN_PREFIX "%s", json_text_at(row, "label"));
        const struct timer_figures *figures = entry_timer(rank, metric);
        /* A timer file that one rank has read may be about all of them. */
        bool is_own =
            figures && figures->ranks == 1 && figures->max_rank == (double)entry_rank(rank);
        json_array_append_new(totals, brief_number(is_own ? figures->max_s : NAN));
    }
    return totals;
}
