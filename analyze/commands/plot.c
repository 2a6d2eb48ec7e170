/* plot: one of the page's charts, as a PNG or SVG file. */
#include "analyze/chart/charts.h"
#include "analyze/chart/matrix.h"
#include "analyze/commands.h"
#include "analyze/figure/picture.h"
#include "analyze/history/blessings.h"
#include "analyze/history/scale.h"
#include "proc/base/text.h"

enum kind { CPU, MEMORY, IO, HISTORY, DISTRIBUTION, BARS, SCALING, NAMED_SERIES };
static const char *const kind_names[] = {"cpu",          "memory", "io",     "history",
                                         "distribution", "bars",   "scaling"};

static struct error *plot_comparison(const struct request *request, struct catalog *catalog,
                                     struct answer *answer, struct figure **out)
{
    AUTO_COMPARED struct compared compared = {0};
    TRY(compare_add(request, catalog, &compared, answer));
    const json_t *first = json_array_get(json_object_get(answer->document, "rows"), 0);
    if (!first)
        return error_format("these runs have no metric to draw");
    TRY(matrix_check_compared_panel(&compared.cells.fields, request->panel));
    *out = chart_comparison(request, answer->document, json_text_at(first, "metric"));
    return NULL;
}

static struct error *check_keys(const struct request *request, const entry_list *runs,
                                enum kind kind)
{
    if (kind >= BARS && !request->by)
        return error_format("--chart %s needs --by PARAM", kind_names[kind]);
    TRY(runs_check_fields(runs, request->by));
    if (kind == SCALING && !scale_applies(runs, request->by))
        return error_format(
            "--by: %s must be a number above 0 in every run, and not always the same", request->by);
    TRY(matrix_check_panel(runs, request->panel));
    if (kind == SCALING && request->panel &&
        text_equal(matrix_key(request->panel), matrix_key(request->by)))
        return error_format("--panel: %s is already the horizontal axis", request->by);
    return NULL;
}

static struct error *plot_many(const struct request *request, struct catalog *catalog,
                               const char *text, enum kind kind, struct answer *answer,
                               struct figure **out)
{
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0};
    AUTO_GROUPS group_list groups = {0};
    AUTO_JSON json_t *blessings = NULL;
    TRY(history_select(catalog, text, &runs, answer));
    TRY(runs_metrics(&runs, request, &metrics));
    const char *metric = metrics.count ? metrics.items[0] : "wall_s",
               *fields = request->by ? request->by : ALIKE;
    TRY(check_keys(request, &runs, kind));
    AUTO_NUMBERS number_array values = {0};
    runs_values(&runs, metric, &values);
    if (!values.count)
        return error_format("none of these runs has a value of %s to draw", metric);
    groups_split(&runs, fields, &groups);
    if (kind == HISTORY && groups.count > 1)
        return error_format(
            "'%s' holds %zu histories, by %s; select one, or pool them with --by name", text,
            groups.count, fields);
    if (kind == HISTORY && catalog->directory)
        TRY(blessings_read(catalog->directory, &blessings));
    if (kind == HISTORY)
        *out = chart_history(&runs, metric, runs.items[0]->name, blessings);
    else if (kind == DISTRIBUTION)
        *out = chart_distribution(&runs, metric, fields, request->panel);
    else if (kind == BARS)
        *out = chart_bars(&runs, metric, fields, request->panel);
    else
        *out = chart_scaling(&runs, metric, fields, request->panel);
    return NULL;
}

static enum kind kind_asked(const struct request *request, const char *text)
{
    if (request->chart) {
        int index = text_index(request->chart, kind_names, COUNT_OF(kind_names));
        return index >= 0 ? (enum kind)index : NAMED_SERIES;
    }
    if (select_names_one(text))
        return MEMORY;
    return request->by ? BARS : HISTORY;
}

static struct error *draw(const struct request *request, struct answer *answer, struct figure **out)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const char *text = request_operand(request, 0, "last");
    if (request->operands.count == 2 && request->chart)
        return error_format("two selections are drawn as a comparison, and take no --chart");
    if (request->operands.count == 2)
        return plot_comparison(request, &catalog, answer, out);
    enum kind kind = kind_asked(request, text);
    if (request->panel && (kind <= HISTORY || kind == NAMED_SERIES))
        return error_format(
            "--panel is for a comparison, or for --chart bars, distribution or scaling");
    if (kind >= HISTORY && kind != NAMED_SERIES)
        return plot_many(request, &catalog, text, kind, answer, out);
    AUTO_RUN struct run run;
    TRY(run_open(&run, text, request, answer));
    if (kind == NAMED_SERIES)
        return chart_curves(&run, request->chart, out);
    return chart_series(&run, (enum series_kind)kind, out);
}

struct error *ask_plot(const struct request *request, struct answer *answer)
{
    enum picture_format format;
    TRY(picture_format_of(request->output, &format));
    AUTO_FIGURE struct figure *figure = NULL;
    TRY(draw(request, answer, &figure));
    return picture_write(figure, format, answer);
}
