/* stats: the median and spread of each combination, which is also a battery's closing table. */
#include <math.h>

#include "analyze/commands.h"
#include "analyze/statistics/summary.h"
#include "analyze/store/groups.h"
#include "analyze/tables/pivot.h"
#include "proc/base/text.h"

enum { USUAL_ROWS = 40 };

static const struct answer_column columns[] = {
    {"group", "OF", CELL_LABEL},
    {"metric", "METRIC", CELL_LABEL},
    {"runs", "RUNS"},
    {"median", "MEDIAN", CELL_METRIC},
    {"spread_percent", "SPREAD", CELL_NUMBER, UNIT_PERCENT},
    {"min"},
    {"max"},
    {"mean"},
    {"name"},
    {"host"},
    {"parameters"},
};

static void add_figures(json_t *row, const entry_list *runs, const char *metric)
{
    AUTO_NUMBERS number_array values = {0};
    runs_values(runs, metric, &values);
    numbers_sort(&values);
    double median = sorted_quantile(&values, 0.5);
    json_set_text(row, "metric", metric);
    json_set_number(row, "runs", (double)values.count);
    json_set_number(row, "median", median);
    json_set_number(row, "spread_percent",
                    values.count > 1
                        ? 100 * (sorted_quantile(&values, 0.75) - sorted_quantile(&values, 0.25)) /
                              fabs(median)
                        : NAN);
    json_set_number(row, "min", sorted_quantile(&values, 0));
    json_set_number(row, "max", sorted_quantile(&values, 1));
    json_set_number(row, "mean", numbers_mean(values.items, values.count));
}

static bool varies(const entry_list *runs, const char *field)
{
    size_t values;
    free(runs_distinct(runs, field, &values));
    return values > 1;
}

/* The fields that vary, with "parameters" spelled out, but no name that only repeats them. */
static void find_labelled(const entry_list *runs, const char *fields, size_t groups,
                          text_array *out)
{
    AUTO_TEXTS text_array asked = {0}, others = {0};
    text_split(fields, ',', &asked);
    bool by_name = false;
    array_each (field, &asked) {
        if (text_equal(*field, "name"))
            by_name = varies(runs, "name");
        else if (text_equal(*field, "parameters"))
            runs_tag_fields(runs, true, &others);
        else
            *array_push(&others) = text_copy(*field);
    }
    AUTO_GROUPS group_list nameless = {0};
    groups_split_by(runs, &others, &nameless);
    if (by_name && (nameless.count < groups || !runs_named_after(runs, &others)))
        *array_push(out) = text_copy("name");
    array_each (field, &others)
        if (varies(runs, *field))
            *array_push(out) = text_copy(*field);
}

static json_t *labels_of(const struct group *group, const text_array *fields)
{
    json_t *labels = json_object();
    array_each (field, fields)
        json_set_text(labels, *field, entry_field(group->runs.items[0], *field));
    return labels;
}

static void describe(const json_t *row, json_t *lines, __attribute__((unused)) const void *context)
{
    AUTO_FREE char *median =
        render_cell(&(struct answer_column){"median", .kind = CELL_METRIC}, row);
    double spread = json_number_at(row, "spread_percent");
    lines_add(lines, "%s (%s, %.0f)", median,
              isfinite(spread) ? human(UNIT_PERCENT, spread).text : "-",
              json_number_at(row, "runs"));
}

struct error *ask_stats(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0}, labelled = {0};
    AUTO_GROUPS group_list groups = {0};
    const char *text = request_operand(request, 0, "battery=last"),
               *fields = request->by ? request->by : ALIKE;
    TRY(history_select(&catalog, text, &runs, answer));
    TRY(runs_metrics(&runs, request, &metrics));
    TRY(runs_check_fields(&runs, request->by));
    groups_split(&runs, fields, &groups);
    find_labelled(&runs, fields, groups.count, &labelled);
    answer_title(answer, "%zu run%s of %s", runs.count, text_plural((double)runs.count), text);
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    array_each (metric, &metrics) {
        array_each (group, &groups) {
            json_t *row = json_add_object(table->rows);
            add_figures(row, &group->runs, *metric);
            group_describe(row, &groups, group, fields);
            json_t *labels = labels_of(group, &labelled);
            AUTO_FREE char *caption = labels_caption(labels);
            json_object_set_new(row, "cell", labels);
            json_set_text(row, "group", caption);
            if (json_number_at(row, "runs") == 0 && !request->metrics.count)
                json_array_remove(table->rows, json_array_size(table->rows) - 1);
        }
    }
    pivot_main_table(answer, "median (spread, runs)", describe, NULL);
    answer_paragraph(answer,
                     "Spread is the range of the middle half of the runs, over the median.");
    return NULL;
}
