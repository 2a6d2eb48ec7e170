#include "analyze/page/parameters.h"

#include "analyze/chart/charts.h"
#include "analyze/chart/matrix.h"
#include "analyze/history/scale.h"
#include "analyze/page/figures.h"
#include "analyze/page/wording.h"
#include "proc/base/text.h"

static size_t count_values(const entry_list *runs, const char *key)
{
    size_t count;
    free(runs_distinct(runs, key, &count));
    return count;
}

static void find_varying(const struct request *request, const entry_list *runs, text_array *out)
{
    AUTO_TEXTS text_array fields = {0};
    struct names keys = {0};
    if (request->by)
        text_split(request->by, ',', &fields);
    runs_tag_fields(runs, true, &fields);
    array_each (field, &fields)
        if (count_values(runs, *field) > 1 && names_intern(&keys, matrix_key(*field)) == out->count)
            *array_push(out) = text_copy(matrix_key(*field));
    names_deinit(&keys);
}

/* Its values lie side by side, which reads best with few. Of equals, it is the last. */
static const char *choose_key(const entry_list *runs, const text_array *keys, const char *panel)
{
    const char *best = NULL;
    array_each (key, keys) {
        if (panel && keys->count > 1 && text_equal(*key, matrix_key(panel)))
            continue;
        if (!best || count_values(runs, *key) <= count_values(runs, best))
            best = *key;
    }
    return best;
}

static void add_bars(struct page *page, const struct request *request, const entry_list *runs,
                     const text_array *metrics, const text_array *keys)
{
    const char *by = request->by ? request->by : choose_key(runs, keys, request->panel);
    page_open_section(page, "matrix", "Each combination");
    page_open_charts(page);
    for (size_t i = 0; i < metrics->count && !page_is_full(page); i++)
        page_add_chart(page, chart_bars(runs, metrics->items[i], by, request->panel));
    page_close_charts(page);
    page_close_section(page);
}

static void add_scaling(struct page *page, const struct request *request, const entry_list *runs,
                        const text_array *metrics, const char *key)
{
    const char *panel = request->panel;
    if (panel && text_equal(matrix_key(panel), key))
        panel = NULL;
    AUTO_FREE char *heading = text_format("Scaling with %s", key);
    page_open_section(page, short_text_format("scaling-%zu", page->body.length).text, heading);
    page_open_charts(page);
    for (size_t i = 0; i < metrics->count && !page_is_full(page); i++)
        page_add_chart(page, chart_scaling(runs, metrics->items[i], key, panel));
    page_close_charts(page);
    struct request by_key = *request;
    by_key.by = key;
    page_add_in_words(page, ask_scale, &by_key);
    page_close_section(page);
}

void page_add_parameters(struct page *page, const struct request *request, const entry_list *runs,
                         const text_array *metrics)
{
    AUTO_TEXTS text_array keys = {0};
    find_varying(request, runs, &keys);
    if (!keys.count)
        return;
    add_bars(page, request, runs, metrics, &keys);
    array_each (key, &keys)
        if (scale_applies(runs, *key))
            add_scaling(page, request, runs, metrics, *key);
}
