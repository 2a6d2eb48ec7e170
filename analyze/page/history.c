#include "analyze/page/history.h"

#include "analyze/chart/charts.h"
#include "analyze/history/blessings.h"
#include "analyze/page/figures.h"
#include "analyze/page/steps.h"
#include "analyze/page/wording.h"
#include "proc/base/text.h"

enum { MOST_HISTORIES = 24, SHORTEST_HISTORY = 3, MOST_OUTLIERS = 50 };

struct drawing {
    struct page *page;
    const group_list *groups;
    const char *fields;
    const text_array *metrics;
    const json_t *events, *blessings;
    size_t drawn, left_out;
};

static bool has_event(const json_t *events, const char *caption, const char *metric)
{
    size_t i;
    const json_t *event;
    json_array_foreach (events, i, event)
        if (text_equal(json_text_at(event, "group"), caption) &&
            text_equal(json_text_at(event, "metric"), metric))
            return true;
    return false;
}

static bool is_long_enough(const entry_list *runs, const char *metric)
{
    AUTO_NUMBERS number_array values = {0};
    runs_values(runs, metric, &values);
    return values.count >= SHORTEST_HISTORY;
}

/* Either the histories in which something changed, or the others. */
static void draw_histories(struct drawing *drawing, bool changed)
{
    array_each (group, drawing->groups) {
        AUTO_FREE char *caption = group_caption(drawing->groups, group, drawing->fields);
        array_each (metric, drawing->metrics) {
            if (has_event(drawing->events, caption, *metric) != changed ||
                !is_long_enough(&group->runs, *metric))
                continue;
            if (drawing->drawn == MOST_HISTORIES || page_is_full(drawing->page)) {
                drawing->left_out++;
                continue;
            }
            page_add_chart(drawing->page,
                           chart_history(&group->runs, *metric, caption, drawing->blessings));
            drawing->drawn++;
        }
    }
}

static void add_charts(struct drawing *drawing)
{
    struct page *page = drawing->page;
    page_open_section(page, "history", "History");
    page_open_charts(page);
    draw_histories(drawing, true);
    draw_histories(drawing, false);
    page_close_charts(page);
    if (drawing->left_out)
        buffer_format(&page->body,
                      "<p class=\"quiet\">Left out for lack of room: %zu more. Those with a step "
                      "or a drift come first.</p>",
                      drawing->left_out);
    page_close_section(page);
}

static void add_outliers(struct page *page, const json_t *outliers)
{
    static const struct answer_column columns[] = {
        {"group", "OF", CELL_TEXT},
        {"metric", "METRIC", CELL_TEXT},
        {"after", "VALUE", CELL_METRIC},
        {"before", "USUAL", CELL_METRIC},
        {"change_percent", "CHANGE", CELL_CHANGE},
        {"id", "RUN", CELL_ID},
        {"commit", "COMMIT", CELL_ID},
        {"day", "ON", CELL_WORD},
    };
    if (!json_array_size(outliers))
        return;
    AUTO_ANSWER struct answer answer;
    answer_init(&answer);
    struct section *table = answer_table(&answer, NULL, "", columns, COUNT_OF(columns));
    json_array_extend(table->rows, (json_t *)outliers);
    table->shown = MOST_OUTLIERS;
    answer_use_words(&answer);
    page_open_section(page, "outliers", "Single runs that stand out");
    render_html(&answer, &page->body);
    page_close_section(page);
}

static bool make_a_history(const entry_list *runs, const group_list *groups)
{
    size_t batteries;
    free(runs_distinct(runs, "battery", &batteries));
    /* The runs of one battery are a sample. */
    if (batteries == 1 && entry_tag(runs->items[0], "battery"))
        return false;
    array_each (group, groups)
        if (group->runs.count >= SHORTEST_HISTORY)
            return true;
    return false;
}

struct error *page_add_history(struct page *page, const struct request *request,
                               const struct catalog *catalog, const entry_list *runs,
                               const text_array *metrics)
{
    const char *fields = request->by ? request->by : ALIKE;
    AUTO_GROUPS group_list groups = {0};
    groups_split(runs, fields, &groups);
    if (!make_a_history(runs, &groups))
        return NULL;
    AUTO_JSON json_t *blessings = NULL;
    TRY(blessings_read(catalog->directory, &blessings));
    for (size_t i = 0; request->anonymize && i < json_array_size(blessings); i++)
        json_object_del(json_array_get(blessings, i), "reason");
    AUTO_ANSWER struct answer trend;
    answer_init(&trend);
    TRY(ask_trend(request, &trend));
    answer_use_words(&trend);
    page_add_steps(page, &trend);
    add_charts(&(struct drawing){page, &groups, fields, metrics, trend.main->rows, blessings});
    add_outliers(page, json_object_get(trend.document, "outliers"));
    return NULL;
}
