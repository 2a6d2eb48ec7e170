/* plot: one of the page's charts, as an SVG file. */
#include "analyze/chart/charts.h"
#include "analyze/commands.h"
#include "analyze/history/blessings.h"
#include "analyze/history/scale.h"
#include "proc/base/text.h"

enum kind { CPU, MEMORY, IO, HISTORY, DISTRIBUTION, BARS, SCALING, NAMED_SERIES };
static const char *const kind_names[] = {"cpu",          "memory", "io",     "history",
                                         "distribution", "bars",   "scaling"};

static struct error *plot_comparison(const struct request *request, struct catalog *catalog,
                                     struct answer *answer)
{
    entry_list sides[SIDES] = {0};
    struct error *error = compare_add(request, catalog, sides, answer);
    array_free(&sides[BASE]);
    array_free(&sides[NEW]);
    TRY(error);
    chart_comparison((struct chart){&answer->file, true}, answer->main->rows,
                     json_text_at(json_array_get(answer->main->rows, 0), "metric"));
    return NULL;
}

static struct error *plot_many(const struct request *request, struct catalog *catalog,
                               const char *text, enum kind kind, struct answer *answer)
{
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0};
    AUTO_GROUPS group_list groups = {0};
    AUTO_JSON json_t *blessings = NULL;
    struct chart chart = {&answer->file, true};
    TRY(history_select(catalog, text, &runs, answer));
    TRY(runs_metrics(&runs, request, &metrics));
    const char *metric = metrics.count ? metrics.items[0] : "wall_s",
               *fields = request->by ? request->by : ALIKE;
    if (kind >= BARS && !request->by)
        return error_format("--chart %s needs --by PARAM", kind_names[kind]);
    if (kind == SCALING && !scale_applies(&runs, request->by))
        return error_format(
            "--by: %s must be a number above 0 in every run, and not always the same", request->by);
    groups_split(&runs, fields, &groups);
    if (kind == HISTORY && groups.count > 1)
        return error_format(
            "'%s' holds %zu histories, by %s; select one, or pool them with --by name", text,
            groups.count, fields);
    if (kind == HISTORY && catalog->directory)
        TRY(blessings_read(catalog->directory, &blessings));
    if (kind == HISTORY)
        chart_history(chart, &runs, metric, runs.items[0]->name, blessings);
    else if (kind == DISTRIBUTION)
        chart_distribution(chart, &runs, metric, fields);
    else if (kind == BARS)
        chart_bars(chart, &runs, metric, fields);
    else
        chart_scaling(chart, &runs, metric, fields);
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

struct error *ask_plot(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    const char *text = request_operand(request, 0, "last");
    answer->is_file = true;
    if (request->operands.count == 2 && request->chart)
        return error_format("two selections are drawn as a comparison, and take no --chart");
    if (request->operands.count == 2)
        return plot_comparison(request, &catalog, answer);
    enum kind kind = kind_asked(request, text);
    if (kind >= HISTORY && kind != NAMED_SERIES)
        return plot_many(request, &catalog, text, kind, answer);
    AUTO_RUN struct run run;
    TRY(run_open(&run, text, request, answer));
    struct chart chart = {&answer->file, true};
    if (kind == NAMED_SERIES)
        return chart_curves(chart, &run, request->chart);
    return chart_series(chart, &run, (enum series_kind)kind);
}
