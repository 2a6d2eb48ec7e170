/* One of the recording's tables as CSV; by default the tree's series. */
#include <math.h>

#include "analyze/export/export.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/series.h"

struct sheet {
    const struct run *run;
    struct buffer *out;
    size_t time_column, process_column; /* the table's width, if it has none */
    const struct series_list *list;
};

/* Time comes first. */
static size_t column_at(const struct sheet *sheet, enum table_id table, size_t position)
{
    if (sheet->time_column == schema_width(table))
        return position;
    if (position == 0)
        return sheet->time_column;
    return position <= sheet->time_column ? position - 1 : position;
}

static size_t column_named(enum table_id table, const char *name)
{
    size_t i = 0;
    while (i < schema_width(table) && !text_equal(schema_column(table, i).name, name))
        i++;
    return i;
}

static bool is_chosen(const struct sheet *sheet, enum table_id table, const union cell *row)
{
    if (sheet->time_column == schema_width(table))
        return true;
    bool has_start = table == TABLE_STACK_SAMPLES || table == TABLE_TASK_WAITS;
    double end_s = row[sheet->time_column].number,
           start_s = has_start ? row[STACK_SAMPLE_START].number : end_s;
    return window_share(&sheet->run->window, start_s, end_s) > 0 &&
           (!sheet->run->role || run_counts_process(sheet->run, row[sheet->process_column]));
}

static void add_row(void *context, enum table_id table, const union cell *row)
{
    const struct sheet *sheet = context;
    size_t width = schema_width(table);
    if (row && !is_chosen(sheet, table, row))
        return;
    for (size_t position = 0; position < width; position++) {
        size_t i = column_at(sheet, table, position);
        struct column column = schema_column(table, i);
        if (!row || column.type == COLUMN_TEXT)
            escape_csv(sheet->out, row ? row[i].text : column.name);
        else if (!isnan(row[i].number))
            buffer_add_text(sheet->out, plain_number(row[i].number).text);
        buffer_add_char(sheet->out, position + 1 < width ? ',' : '\n');
    }
}

static void add_series_sample(void *context, size_t series, double time_s, double value)
{
    const struct sheet *sheet = context;
    const struct series_info *info = &sheet->list->series.items[series];
    if (!window_includes(&sheet->run->window, time_s))
        return;
    const char *const texts[] = {info->source, info->name, info->instance,
                                 info->is_node_wide ? "machine" : "job"};
    buffer_format(sheet->out, "%s,%zu,", plain_number(time_s).text, series);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        escape_csv(sheet->out, texts[i]);
        buffer_add_char(sheet->out, ',');
    }
    buffer_format(sheet->out, "%s\n", isnan(value) ? "" : plain_number(value).text);
}

/* Each sample comes with the names of its series, so that no join is needed. */
static struct error *add_series(struct sheet *sheet, enum table_id table)
{
    AUTO_SERIES struct series_list list;
    TRY(series_list_read(&sheet->run->recording, &list));
    if (table == TABLE_SERIES_SAMPLES) {
        struct sheet named = {sheet->run, sheet->out, .list = &list};
        buffer_add_text(sheet->out, "time,series,source,name,instance,scope,value\n");
        return series_scan(&sheet->run->recording, &list, add_series_sample, &named);
    }
    add_row(sheet, table, NULL);
    array_each (info, &list.series) {
        union cell row[SERIES_COLUMNS];
        series_info_to_row(info, row);
        add_row(sheet, table, row);
    }
    return NULL;
}

struct error *export_csv(struct run *run, const struct request *request, struct answer *answer)
{
    struct buffer *out = &answer->file;
    const char *names[STORED_TABLE_COUNT] = {"tree"};
    int table;
    for (int i = 1; i < STORED_TABLE_COUNT; i++)
        names[i] = schema_name(i);
    TRY(request_choice("table", request->table, names, STORED_TABLE_COUNT, &table));
    struct sheet sheet = {run, out, column_named(table, "time"), column_named(table, "process")};
    if (run->role && sheet.process_column == schema_width(table))
        return error_format("--role: the table '%s' is not by process; try --table process_samples",
                            names[table]);
    if (table == TABLE_SERIES || table == TABLE_SERIES_SAMPLES)
        return add_series(&sheet, table);
    add_row(&sheet, table, NULL);
    return recording_scan(&run->recording, table, ALL_COLUMNS, add_row, &sheet);
}
