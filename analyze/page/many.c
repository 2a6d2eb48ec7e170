/* The pages for a selection of runs, and for a comparison of two. */
#include "analyze/chart/charts.h"
#include "analyze/history/blessings.h"
#include "analyze/history/causes.h"
#include "analyze/history/scale.h"
#include "analyze/page/pages.h"
#include "analyze/page/stack_data.h"
#include "proc/base/text.h"

enum { MOST_HISTORIES = 24, SHORTEST_HISTORY = 3 };

static void open_charts(struct page *page, const char *id, const char *heading)
{
    page_open_section(page, id, heading);
    buffer_add_text(&page->body, "<div class=\"charts\">");
}

static void close_charts(struct page *page)
{
    buffer_add_text(&page->body, "</div>");
    page_close_section(page);
}

static void add_histories(struct page *page, const entry_list *runs, const text_array *metrics,
                          const char *fields, const json_t *blessings)
{
    AUTO_GROUPS group_list groups = {0};
    size_t batteries, drawn = 0;
    free(runs_distinct(runs, "battery", &batteries));
    groups_split(runs, fields, &groups);
    /* The runs of one battery are a sample, not a history. */
    if (batteries == 1 && entry_tag(runs->items[0], "battery"))
        return;
    array_each (group, &groups) {
        AUTO_FREE char *caption = group_caption(&groups, group, fields);
        for (size_t i = 0; group->runs.count >= SHORTEST_HISTORY && i < metrics->count; i++) {
            if (drawn == 0)
                open_charts(page, "history", "History");
            drawn++;
            if (drawn <= MOST_HISTORIES)
                page_add_figure(page, chart_history(&group->runs, metrics->items[i], caption,
                              blessings));
        }
    }
    if (drawn > MOST_HISTORIES)
        html_element(&page->body, "p class=\"quiet\"",
                     "There are more histories than fit here; narrow the selection to see them.");
    if (drawn)
        close_charts(page);
}

static void add_parameter(struct page *page, const struct request *request, const entry_list *runs,
                          const text_array *metrics, const char *key)
{
    size_t values;
    free(runs_distinct(runs, key, &values));
    if (values < 2)
        return;
    AUTO_FREE char *heading = text_format("By %s", key);
    open_charts(page, short_text_format("by-%zu", page->body.length).text, heading);
    array_each (metric, metrics) {
        page_add_figure(page, chart_bars(runs, *metric, key, NULL));
        if (scale_applies(runs, key))
            page_add_figure(page, chart_scaling(runs, *metric, key, NULL));
    }
    close_charts(page);
    struct request by_key = *request;
    by_key.by = key;
    page_add_answer(page, short_text_format("scale-%zu", page->body.length).text, "Exponents",
                    ask_scale, &by_key);
}

struct error *page_of_many(struct page *page, const struct request *request)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0};
    AUTO_JSON json_t *blessings = NULL;
    AUTO_ANSWER struct answer notes;
    answer_init(&notes);
    TRY(history_select(&catalog, request->operands.items[0], &runs, &notes));
    TRY(runs_metrics(&runs, request, &metrics));
    TRY(blessings_read(catalog.directory, &blessings));
    for (size_t i = 0; request->anonymize && i < json_array_size(blessings); i++)
        json_object_del(json_array_get(blessings, i), "reason");
    AUTO_FREE char *names = runs_distinct(&runs, "name", NULL);
    page->title = text_format("%s: %zu run%s", names, runs.count, text_plural((double)runs.count));
    render_html(&notes, &page->body);
    const char *fields = request->by ? request->by : ALIKE;
    page_add_answer(page, "trend", "Steps and drift", ask_trend, request);
    add_histories(page, &runs, &metrics, fields, blessings);
    const struct entry *latest = *array_last(&runs);
    for (size_t i = 0; i < latest->tags.count; i += 2)
        if (entry_is_parameter(latest, latest->tags.items[i]) ||
            (request->by && text_equal(request->by, latest->tags.items[i])))
            add_parameter(page, request, &runs, &metrics, latest->tags.items[i]);
    open_charts(page, "distributions", "Distributions");
    array_each (metric, &metrics)
        page_add_figure(page, chart_distribution(&runs, *metric, fields, NULL));
    close_charts(page);
    page_add_answer(page, "stats", "Medians and spread", ask_stats, request);
    return NULL;
}

static struct error *add_comparison(struct page *page, const struct request *request,
                                    struct catalog *catalog, entry_list sides[SIDES])
{
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    TRY(compare_add(request, catalog, sides, &answer));
    page->title = request->anonymize ? text_copy("Current against baseline")
                                     : text_copy(answer.sections.items[0]->text);
    page_open_section(page, "verdicts", "What changed");
    render_html(&answer, &page->body);
    page_close_section(page);
    open_charts(page, "comparison", "Baseline and current");
    const json_t *rows = answer.main->rows, *row;
    size_t i;
    json_array_foreach (rows, i, row)
        if (text_equal(json_text_at(row, "group"), json_text_at(json_array_get(rows, 0), "group")))
            page_add_figure(page, chart_comparison(request, answer.document, json_text_at(row, "metric")));
    close_charts(page);

    AUTO_WEIGHTS struct weights base = {0}, new = {0};
    TRY(causes_mean_weights(request, &sides[BASE], &base));
    TRY(causes_mean_weights(request, &sides[NEW], &new));
    if (base.total_s > 0 && new.total_s > 0) {
        page_open_section(page, "stacks", "Where the time changed, in a mean run");
        page_add_pooled(page, &base, &new, true);
        page_close_section(page);
    }
    return NULL;
}

struct error *page_of_comparison(struct page *page, const struct request *request)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    entry_list sides[SIDES] = {0};
    struct error *error = add_comparison(page, request, &catalog, sides);
    array_free(&sides[BASE]);
    array_free(&sides[NEW]);
    return error;
}
