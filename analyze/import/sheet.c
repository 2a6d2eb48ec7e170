#include "analyze/import/sheet.h"

#include <ctype.h>
#include <math.h>

#include "analyze/import/quantity.h"
#include "proc/base/text.h"

static void sheet_deinit(struct sheet *sheet)
{
    text_array_free(&sheet->header);
    text_array_free(&sheet->names);
    text_array_free(&sheet->cells);
}

#define AUTO_SHEET __attribute__((cleanup(sheet_deinit)))

static char *name_of(const char *heading)
{
    struct buffer name = {0};
    for (const char *c = heading; *c; c++)
        if (isalnum((unsigned char)*c) || *c == '%')
            buffer_add_char(&name, (char)tolower((unsigned char)*c));
    return buffer_take(&name);
}

/* Takes the next row as the header. A table that has a metric of ours, or one that the user
 * declared, is ours. */
static bool next_is_header(const struct import_file *file, struct sheet *sheet, sheet_marks *marks)
{
    csv_next(&sheet->csv, &sheet->header);
    text_array_free(&sheet->names);
    if (sheet->header.count > CSV_COLUMN_LIMIT)
        return false;
    array_each (heading, &sheet->header) {
        if (metric_find(*heading) >= 0 && metric_in_summary(metric_find(*heading)))
            return false;
        if (import_file_better(file, *heading))
            return false;
        *array_push(&sheet->names) = name_of(*heading);
    }
    return marks(sheet);
}

static bool find_header(const struct import_file *file, struct sheet *sheet, const char *text,
                        sheet_marks *marks)
{
    for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
        sheet->csv = (struct csv){text, *delimiter};
        while (*sheet->csv.at && sheet->csv.lines_read < CSV_TITLE_LIMIT_LINES)
            if (next_is_header(file, sheet, marks))
                return true;
    }
    return false;
}

bool sheet_recognise(const struct import_file *file, sheet_marks *marks)
{
    AUTO_SHEET struct sheet sheet = {0};
    AUTO_FREE char *start = text_slice(file->text, strnlen(file->text, SHEET_HEADER_WITHIN_BYTES));
    return find_header(file, &sheet, start, marks);
}

/* Ids and versions have dots that are no decimal points. */
static void learn_style(struct sheet *sheet)
{
    for (struct csv csv = sheet->csv; csv_next(&csv, &sheet->cells);) {
        for (size_t i = 0; i < sheet->cells.count && i < sheet->names.count; i++) {
            if (strstr(sheet->names.items[i], "jobid") || strstr(sheet->names.items[i], "name") ||
                text_in_list(sheet->names.items[i], "version command hash") ||
                text_after(sheet->names.items[i], "parameter"))
                continue;
            AUTO_FREE char *number = quantity_number(sheet->cells.items[i]);
            cell_learn_number(&sheet->style, number);
            cell_learn_date(&sheet->style, sheet->cells.items[i]);
        }
    }
}

/* A blank row, a comment, a rule, a row of units or a sum. A run has a number in it. */
static bool is_remark(struct sheet *sheet)
{
    if (!csv_has_digit(&sheet->cells) || csv_is_comment(sheet->cells.items[0]))
        return true;
    bool is_total = text_in_list(sheet->cells.items[0], CSV_TOTALS);
    sheet->file->totals += is_total;
    return is_total;
}

static bool is_other_header(const struct sheet *sheet, struct csv row, sheet_marks *marks)
{
    AUTO_SHEET struct sheet other = {.csv = row};
    return next_is_header(sheet->file, &other, marks) &&
           !csv_same_cells(&other.header, &sheet->header);
}

struct error *sheet_read(struct import_file *file, sheet_marks *marks, sheet_row_reader *read,
                         void *state)
{
    return sheet_read_rewritten(file, file->text, 0, marks, read, state);
}

struct error *sheet_read_rewritten(struct import_file *file, const char *text, size_t added,
                                   sheet_marks *marks, sheet_row_reader *read, void *state)
{
    AUTO_SHEET struct sheet sheet = {file};
    if (!find_header(file, &sheet, text, marks))
        return error_format("its header is missing");
    sheet.csv.lines_read -= added;
    for (size_t i = 0; i < sheet.names.count; i++)
        if (*sheet.names.items[i] &&
            text_index(sheet.names.items[i], (const char *const *)sheet.names.items, i) >= 0)
            return error_format("line %zu: two columns are headed '%s'", sheet.csv.line,
                                sheet.header.items[i]);
    TRY(import_file_style(file, sheet.csv.delimiter, &sheet.style));
    learn_style(&sheet);
    while (*sheet.csv.at) {
        struct csv row = sheet.csv;
        size_t count = csv_next(&sheet.csv, &sheet.cells);
        if (is_other_header(&sheet, row, marks))
            return csv_second_header(&sheet.csv);
        if (csv_same_cells(&sheet.cells, &sheet.header) || is_remark(&sheet))
            continue;
        TRY(csv_check_row(&sheet.csv, &sheet.cells, count, sheet.header.count));
        TRY(error_wrap(read(&sheet, state), "line %zu", sheet.csv.line));
    }
    return NULL;
}

size_t sheet_count(const struct sheet *sheet, const char *names)
{
    size_t count = 0;
    array_each (name, &sheet->names)
        count += **name && text_in_list(*name, names);
    return count;
}

/* The number of columns, if it has none of them. */
static size_t find_column(const struct sheet *sheet, const char *names)
{
    for (const char *name = names; *name; name += strspn(name, " ")) {
        size_t length = strcspn(name, " ");
        for (size_t i = 0; i < sheet->names.count; i++)
            if (strncmp(sheet->names.items[i], name, length) == 0 && !sheet->names.items[i][length])
                return i;
        name += length;
    }
    return sheet->names.count;
}

const char *sheet_cell_at(const struct sheet *sheet, size_t column)
{
    bool is_there = column < sheet->cells.count && !cell_is_missing(sheet->cells.items[column]);
    return is_there ? sheet->cells.items[column] : "";
}

const char *sheet_cell(const struct sheet *sheet, const char *names)
{
    return sheet_cell_at(sheet, find_column(sheet, names));
}

struct short_text sheet_whole(const struct sheet *sheet, const char *names)
{
    const char *cell = sheet_cell(sheet, names);
    double value;
    AUTO_ERROR struct error *error = cell_parse_number(&sheet->style, cell, &value);
    return !error && value == floor(value) ? plain_number(value) : short_text_format("%s", cell);
}

static struct error *in_column(const struct sheet *sheet, const char *names, struct error *error)
{
    return error ? error_wrap(error, "column %s", sheet->header.items[find_column(sheet, names)])
                 : NULL;
}

struct error *sheet_quantity(const struct sheet *sheet, const char *names, enum unit unit,
                             double bare, double *out)
{
    const char *cell = sheet_cell(sheet, names);
    struct error *error = quantity_parse(&sheet->style, cell, unit, bare, out);
    if (!error && *out < 0)
        error = error_format("'%s' is below 0", cell);
    return in_column(sheet, names, error);
}

struct error *sheet_date(const struct sheet *sheet, const char *names, double *unix_s)
{
    const char *cell = sheet_cell(sheet, names);
    *unix_s = NAN;
    if (!*cell || strcasecmp(cell, "unknown") == 0)
        return NULL;
    return in_column(sheet, names, cell_parse_date(&sheet->style, cell, unix_s));
}

struct error *sheet_metrics(const struct sheet *sheet, const struct sheet_metric *metrics,
                            size_t count, json_t *summary)
{
    for (const struct sheet_metric *one = metrics; one < metrics + count; one++) {
        double value;
        enum unit unit = metric_table[one->metric].unit;
        TRY(sheet_quantity(sheet, one->names, unit, one->bare, &value));
        /* Tools write 0 for the memory of what ended before they looked. */
        bool is_memory = unit == UNIT_BYTES && one->metric >= COUNTER_COUNT;
        if (!isnan(value) && !(is_memory && value == 0))
            summary_set_metric(summary, one->metric, value);
    }
    return NULL;
}
