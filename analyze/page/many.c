/* The page for a selection of runs: a history, a matrix, or both. */
#include "analyze/chart/charts.h"
#include "analyze/chart/matrix.h"
#include "analyze/history/trend.h"
#include "analyze/page/figures.h"
#include "analyze/page/history.h"
#include "analyze/page/pages.h"
#include "analyze/page/parameters.h"
#include "analyze/page/wording.h"
#include "proc/base/text.h"

static bool is_long_history(const entry_list *runs)
{
    if ((*array_last(runs))->started_s - runs->items[0]->started_s < DAY_S)
        return false;
    AUTO_GROUPS group_list groups = {0};
    groups_split(runs, ALIKE, &groups);
    array_each (group, &groups)
        if (group->runs.count >= TREND_FEWEST_RUNS)
            return true;
    return false;
}

static void add_spread(struct page *page, const struct request *request, const entry_list *runs,
                       const text_array *metrics, const text_array *keys)
{
    AUTO_BUFFER struct buffer alike = {0};
    buffer_add_text(&alike, ALIKE);
    array_each (key, keys)
        if (!entry_is_parameter(*array_last(runs), *key))
            buffer_format(&alike, ",%s", *key);
    struct request by_cell = *request;
    by_cell.by = request->by ? request->by : alike.data;
    const char *fields = request->by ? request->by : ALIKE;
    page_open_section(page, "distributions", "Medians and spread");
    page_add_in_words(page, ask_stats, &by_cell);
    page_open_charts(page);
    for (size_t i = 0; i < metrics->count && !page_is_full(page); i++)
        page_add_chart(page, chart_distribution(runs, metrics->items[i], fields, request->panel));
    page_close_charts(page);
    if (page_is_full(page))
        html_element(&page->body, "p class=\"quiet\"",
                     "This page is full, so it may lack charts that a narrower selection has.");
    page_close_section(page);
}

struct error *page_of_many(struct page *page, const struct request *request)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0};
    AUTO_ANSWER struct answer notes;
    answer_init(&notes);
    TRY(history_select(&catalog, request->operands.items[0], &runs, &notes));
    TRY(runs_metrics(&runs, request, &metrics));
    TRY(runs_check_fields(&runs, request->by));
    TRY(matrix_check_panel(&runs, request->panel));
    AUTO_FREE char *names = runs_distinct(&runs, "name", NULL);
    page->title = text_format("%s: %zu run%s", names, runs.count, text_plural((double)runs.count));
    render_html(&notes, &page->body);
    AUTO_TEXTS text_array keys = {0};
    parameters_find(request, &runs, &keys);
    bool history_leads = !request->by && is_long_history(&runs);
    if (!history_leads)
        page_add_parameters(page, request, &runs, &metrics, &keys);
    TRY(page_add_history(page, request, &catalog, &runs, &metrics));
    if (history_leads)
        page_add_parameters(page, request, &runs, &metrics, &keys);
    add_spread(page, request, &runs, &metrics, &keys);
    return NULL;
}
