/* scale: how each metric grows with a parameter, as the exponent of a power law. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/history/scale.h"
#include "analyze/statistics/student.h"
#include "analyze/statistics/summary.h"
#include "analyze/store/groups.h"
#include "proc/base/text.h"

static const struct answer_column columns[] = {
    {"group", "OF", CELL_TEXT},
    {"metric", "METRIC", CELL_TEXT},
    {"shown", "EXPONENT", CELL_WORD},
    {"interval", "95% INTERVAL", CELL_WORD},
    {"doubling_percent", "PER DOUBLING", CELL_CHANGE},
    {"exponent"},
    {"low"},
    {"high"},
};

static const struct answer_column point_columns[] = {
    {"group", "OF", CELL_TEXT},
    {"setting", "VALUE", CELL_WORD},
    {"runs"},
    {"wall_s", "WALL", CELL_NUMBER, UNIT_SECONDS},
    {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
    {"peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
    {"speedup", "SPEED-UP"},
    {"efficiency", "EFFICIENCY", CELL_NUMBER, UNIT_SHARE},
    {"value"},
};

static void add_exponent(json_t *row, const entry_list *runs, const char *key, const char *metric)
{
    AUTO_NUMBERS number_array x = {0}, y = {0};
    array_each (entry, runs) {
        if (entry_metric(*entry, metric) > 0) {
            *array_push(&x) = log(scale_setting(*entry, key));
            *array_push(&y) = log(entry_metric(*entry, metric));
        }
    }
    struct estimate slope = student_slope(x.items, y.items, x.count);
    json_set_text(row, "metric", metric);
    json_set_number(row, "exponent", slope.value);
    json_set_number(row, "low", slope.low);
    json_set_number(row, "high", slope.high);
    json_set_number(row, "doubling_percent", 100 * (exp2(slope.value) - 1));
    json_set_text(row, "shown",
                  isnan(slope.value) ? NULL : short_text_format("%.2f", slope.value).text);
    json_set_text(row, "interval",
                  isnan(slope.low) ? NULL
                                   : short_text_format("%.2f to %.2f", slope.low, slope.high).text);
}

static bool counts_workers(const char *key)
{
    static const char *const words[] = {"worker", "thread", "core", "cpu",   "rank",
                                        "proc",   "node",   "jobs", "ntasks"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(key, words[i]))
            return true;
    return text_in_list(key, "j np w");
}

static void add_points(json_t *rows, const entry_list *runs, const char *key,
                       const text_array *metrics, const char *caption)
{
    AUTO_GROUPS group_list settings = {0};
    AUTO_JSON json_t *points = json_array();
    groups_split(runs, key, &settings);
    array_each (setting, &settings) {
        json_t *point = json_add_object(points);
        for (size_t i = 0; i <= metrics->count; i++) {
            const char *metric = i < metrics->count ? metrics->items[i] : "wall_s";
            AUTO_NUMBERS number_array values = {0};
            runs_values(&setting->runs, metric, &values);
            json_set_number(point, metric, numbers_median(values.items, values.count));
        }
        json_set_text(point, "group", caption);
        json_set_text(point, "setting", entry_field(setting->runs.items[0], key));
        json_set_number(point, "value", scale_setting(setting->runs.items[0], key));
        json_set_number(point, "runs", (double)setting->runs.count);
    }
    rows_sort(points, "value");
    const json_t *least = json_array_get(points, settings.count - 1);
    bool speeds_up = counts_workers(key) || json_number_at(json_array_get(points, 0), "wall_s") <
                                                0.8 * json_number_at(least, "wall_s");
    for (size_t i = settings.count; i-- > 0;) {
        json_t *point = json_array_get(points, i);
        double speedup =
            speeds_up ? json_number_at(least, "wall_s") / json_number_at(point, "wall_s") : NAN;
        json_set_number(point, "speedup", speedup);
        json_set_number(point, "efficiency",
                        speedup * json_number_at(least, "value") / json_number_at(point, "value"));
        json_array_append(rows, point);
    }
}

struct error *ask_scale(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0};
    AUTO_GROUPS group_list groups = {0};
    if (!request->by)
        return error_format("usage: runprof-analyze scale SELECT --by PARAM");
    const char *key = text_after(request->by, "tag.") ? request->by + strlen("tag.") : request->by;
    TRY(history_select(&catalog, request->operands.items[0], &runs, answer));
    TRY(runs_metrics(&runs, request, &metrics));
    array_each (entry, &runs)
        if (isnan(scale_setting(*entry, key)))
            return error_format("--by: the tag %s is '%s' in run %.8s, not a number above 0", key,
                                entry_field(*entry, key), (*entry)->id);
    if (!scale_applies(&runs, key))
        return error_format("--by: every run has the same %s", key);
    AUTO_FREE char *fields = scale_other_fields(&runs, key);
    groups_split(&runs, fields, &groups);
    answer_title(answer, "How cost grows with %s, over %zu runs", key, runs.count);
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    struct section *points =
        answer_table(answer, "points", "Medians", point_columns, COUNT_OF(point_columns));
    table->shown = points->shown = request_top(request, 0);
    array_each (group, &groups) {
        AUTO_FREE char *caption = group_caption(&groups, group, fields);
        array_each (metric, &metrics) {
            if (text_equal(*metric, key))
                continue;
            json_t *row = json_add_object(table->rows);
            add_exponent(row, &group->runs, key, *metric);
            group_describe(row, &groups, group, fields);
        }
        add_points(points->rows, &group->runs, key, &metrics, caption);
    }
    answer_paragraph(
        answer, "An exponent of 1 is linear, 2 quadratic, 0 constant, and −1 a perfect speed-up.");
    return NULL;
}
