#include "writer/series.h"

#include <math.h>

#include "proc/base/text.h"

/* Older recordings have none. */
static const char *title_of(const struct series_info *info)
{
    for (size_t column = NODE_AVAILABLE; !*info->title && column < NODE_COLUMNS; column++) {
        struct series_info own = series_info_of_node(column);
        if (text_equal(info->source, own.source) && text_equal(info->name, own.name))
            return own.title;
    }
    return info->title;
}

static void add_series(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    struct series_list *list = context;
    struct series_info info = series_info_from_row(row);
    info.source = names_keep(&list->texts, info.source);
    info.name = names_keep(&list->texts, info.name);
    info.instance = names_keep(&list->texts, info.instance);
    info.help = names_keep(&list->texts, info.help);
    info.title = names_keep(&list->texts, title_of(&info));
    *array_push(&list->series) = info;
}

static void note_node_row(void *context, enum table_id table, const union cell *row)
{
    (void)table, (void)row;
    ((struct series_list *)context)->from_node_table = true;
}

struct error *series_list_read(const struct recording *recording, struct series_list *out)
{
    *out = (struct series_list){0};
    TRY(recording_scan(recording, TABLE_SERIES, ALL_COLUMNS, add_series, out));
    if (!out->series.count)
        TRY(recording_scan(recording, TABLE_NODE, COLUMN(NODE_TIME), note_node_row, out));
    for (size_t column = NODE_AVAILABLE; out->from_node_table && column < NODE_COLUMNS; column++)
        *array_push(&out->series) = series_info_of_node(column);
    return NULL;
}

void series_list_deinit(struct series_list *list)
{
    array_free(&list->series);
    names_deinit(&list->texts);
}

long series_find(const struct series_list *list, const char *source, const char *name)
{
    array_each (info, &list->series)
        if (text_equal(info->source, source) && text_equal(info->name, name))
            return info - list->series.items;
    return -1;
}

struct scan {
    size_t series_count;
    series_visitor *visit;
    void *context;
};

static void visit_sample(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    const struct scan *scan = context;
    long series = row_number(row[SERIES_SAMPLE_SERIES], scan->series_count);
    double time_s = row[SERIES_SAMPLE_TIME].number;
    if (series != NO_ROW && isfinite(time_s))
        scan->visit(scan->context, (size_t)series, time_s, row[SERIES_SAMPLE_VALUE].number);
}

static void visit_node_row(void *context, enum table_id table, const union cell *row)
{
    (void)table;
    const struct scan *scan = context;
    double time_s = row[NODE_TIME].number;
    for (size_t series = 0; series < scan->series_count && isfinite(time_s); series++)
        scan->visit(scan->context, series, time_s, row[NODE_AVAILABLE + series].number);
}

struct error *series_scan(const struct recording *recording, const struct series_list *list,
                          series_visitor *visit, void *context)
{
    struct scan scan = {list->series.count, visit, context};
    if (list->from_node_table)
        return recording_scan(recording, TABLE_NODE, ALL_COLUMNS, visit_node_row, &scan);
    return recording_scan(recording, TABLE_SERIES_SAMPLES, ALL_COLUMNS, visit_sample, &scan);
}
