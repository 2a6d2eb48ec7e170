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

/* A tag that no two runs share, such as the number of a build, makes no matrix. */
static bool is_dimension(const entry_list *runs, const char *field)
{
    size_t values = count_values(runs, field);
    if (entry_is_parameter(*array_last(runs), field))
        return values > 1;
    return values > 1 && values < runs->count && !text_in_list(field, "name host");
}

void parameters_find(const struct request *request, const entry_list *runs, text_array *out)
{
    AUTO_CELLS struct cells cells;
    AUTO_TEXTS text_array asked = {0};
    struct names keys = {0};
    if (request->by)
        text_split(request->by, ',', &asked);
    array_each (field, &asked)
        if (count_values(runs, *field) > 1)
            names_intern(&keys, matrix_key(*field));
    cells_pair((const entry_list[SIDES]){*runs, *runs}, NULL, &cells);
    runs_tag_fields(runs, true, &cells.fields);
    array_each (field, &cells.fields)
        if (is_dimension(runs, *field))
            names_intern(&keys, matrix_key(*field));
    array_each (key, &keys.texts)
        *array_push(out) = text_copy(*key);
    names_deinit(&keys);
}

/* Its values lie side by side, which reads best with few. Of equals, a number is best. */
static const char *choose_key(const entry_list *runs, const text_array *keys, const char *panel)
{
    const char *best = NULL;
    size_t fewest = SIZE_MAX;
    array_each (key, keys) {
        if (panel && keys->count > 1 && text_equal(*key, matrix_key(panel)))
            continue;
        size_t values = count_values(runs, *key);
        if (values < fewest || (values == fewest && scale_applies(runs, *key))) {
            best = *key;
            fewest = values;
        }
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
                        const text_array *metrics, const char *key, size_t number)
{
    const char *panel = request->panel;
    if (panel && text_equal(matrix_key(panel), key))
        panel = NULL;
    AUTO_FREE char *heading = text_format("Scaling with %s", key);
    page_open_section(page, number > 1 ? short_text_format("scaling-%zu", number).text : "scaling",
                      heading);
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
                         const text_array *metrics, const text_array *keys)
{
    if (!keys->count)
        return;
    add_bars(page, request, runs, metrics, keys);
    size_t drawn = 0;
    array_each (key, keys)
        if (scale_applies(runs, *key))
            add_scaling(page, request, runs, metrics, *key, ++drawn);
}
