#include "analyze/import/table.h"

#include <ctype.h>
#include <math.h>

#include "analyze/import/cell_parse.h"
#include "analyze/import/csv.h"
#include "proc/base/text.h"
#include "writer/parse/marks.h"

/* Numbers under these headings describe a run rather than measure it. */
#define PARAMETERS "workers threads tasks ranks nodes cores size n"
#define TOTALS "Total TOTAL total Totals Sum SUM Mean Average"
#define SETTINGS PARAMETERS " version run repeat build"
enum { TITLE_LIMIT_LINES = 50, TABLE_COLUMN_LIMIT = 256 };

struct heading {
    char *name;
    enum { IGNORED, FIELD, DATE, NUMBER, OUTCOME, TAG, UNDECIDED } kind;
    bool higher_is_better;
    size_t numbers, words;
};

struct table {
    struct import_file *file;
    struct csv body;
    text_array header;
    ARRAY(struct heading) headings;
    struct cell_style style;
    bool is_zstash;
};

static struct heading read_heading(const char *cell)
{
    struct heading heading = {text_copy(cell + strspn(cell, "# ")), UNDECIDED};
    for (char *c = heading.name; *c; c++)
        *c = (char)(strchr(" -\n", *c) ? '_' : tolower((unsigned char)*c));
    heading.higher_is_better = text_ends_with(heading.name, ":higher");
    if (heading.higher_is_better)
        *strrchr(heading.name, ':') = '\0';
    int metric = metric_find(heading.name);
    if (!*heading.name || text_in_list(heading.name, "id path") ||
        text_after(heading.name, "unnamed:"))
        heading.kind = IGNORED;
    else if (text_in_list(heading.name, "complete failed status signal exit_status"))
        heading.kind = OUTCOME;
    else if (text_in_list(heading.name, "name host commit"))
        heading.kind = FIELD;
    else if (text_in_list(heading.name, "started date timestamp datetime"))
        heading.kind = DATE;
    else if ((metric >= 0 && metric_in_summary(metric)) ||
             text_equal(heading.name, "elapsed_seconds") || heading.higher_is_better)
        heading.kind = NUMBER;
    else if (text_after(heading.name, "tag.") || text_in_list(heading.name, SETTINGS))
        heading.kind = TAG;
    return heading;
}

static size_t count_known(const text_array *cells)
{
    size_t known = 0;
    array_each (cell, cells) {
        struct heading heading = read_heading(*cell);
        known += heading.kind != UNDECIDED && heading.kind != IGNORED;
        free(heading.name);
    }
    return known;
}

static bool has_digit(const text_array *cells)
{
    array_each (cell, cells)
        if (strpbrk(*cell, "0123456789"))
            return true;
    return false;
}

static bool is_header(const text_array *cells)
{
    return !has_digit(cells) && count_known(cells) >= 2;
}

/* The header is the early row, split by whichever delimiter, with the most names that we know. */
static struct error *find_header(struct table *table)
{
    size_t best = 0;
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        struct csv csv = {table->file->text, *delimiter};
        AUTO_TEXTS text_array cells = {0};
        while (csv.lines_read < TITLE_LIMIT_LINES && csv_next(&csv, &cells)) {
            /* Rows under a header are data, though a wider header may follow. */
            if (best && table->body.delimiter == *delimiter && is_header(&table->header) &&
                has_digit(&cells) && cells.count == table->header.count)
                break;
            if (cells.count > TABLE_COLUMN_LIMIT || count_known(&cells) <= best)
                continue;
            best = count_known(&cells);
            text_array_free(&table->header);
            table->header = cells;
            cells = (text_array){0};
            table->body = csv;
        }
    }
    if (!best)
        return error_format("no header with a column such as name, started or wall_s; and it is no "
                            "log of CIME or time -v");
    array_each (cell, &table->header) {
        struct heading *heading = array_push(&table->headings);
        *heading = read_heading(*cell);
        table->is_zstash |= text_equal(heading->name, "elapsed_seconds");
        for (const struct heading *other = table->headings.items; other < heading; other++)
            if (heading->kind != IGNORED && (text_equal(other->name, heading->name) ||
                                             (heading->kind == DATE && other->kind == DATE)))
                return error_format("line %zu: the columns '%s' and '%s' say the same thing",
                                    table->body.line, other->name, heading->name);
    }
    return NULL;
}

/* As files that were joined do. */
static bool repeats_header(const struct table *table, const text_array *cells)
{
    size_t same = 0;
    while (cells->count == table->header.count && same < cells->count &&
           strcasecmp(cells->items[same], table->header.items[same]) == 0)
        same++;
    return same == table->header.count;
}

static bool is_unit_or_fence(const char *cell)
{
    const char *inside = cell + strspn(cell, "([ ");
    AUTO_FREE char *word = text_slice(inside, strcspn(inside, ")]"));
    return !word[strspn(word, "-=:+`~_ ")] ||
           text_in_list(word, "s sec secs seconds B bytes % unit units");
}

/* A comment, a row of units under the header, a fence around the table, or a sum at its foot. */
static bool is_remark(const struct table *table, const text_array *cells, size_t count)
{
    const char *first = cells->items[0];
    bool whole = count >= table->header.count, all_filler = true, has_unit = false,
         has_gap = !whole, dated = false;
    for (size_t i = 0; i < table->headings.count; i++) {
        const char *cell = i < cells->count ? cells->items[i] : "";
        has_gap |= !*cell;
        dated |= table->headings.items[i].kind == DATE;
        all_filler &= is_unit_or_fence(cell);
        has_unit |= table->headings.items[i].kind == NUMBER && !cell_is_missing(cell) &&
                    is_unit_or_fence(cell);
    }
    if (*first == '#') {
        size_t digits = strspn(first + 1, "0123456789");
        bool is_build_number = digits > 0 && first[1 + digits] == '\0';
        return !whole || !is_build_number;
    }
    if (text_in_list(first, TOTALS))
        return has_gap || !dated;
    return !has_digit(cells) && (!whole || all_filler || has_unit || cells->count == 1);
}

typedef struct error *row_reader(struct table *table, const text_array *cells);

static struct error *each_row(struct table *table, row_reader *read)
{
    struct csv csv = table->body;
    table->file->totals = 0;
    AUTO_TEXTS text_array cells = {0};
    for (size_t count; (count = csv_next(&csv, &cells));) {
        if (!cells.count || repeats_header(table, &cells))
            continue;
        if (is_header(&cells) && *cells.items[0] != '#')
            return error_format(
                "line %zu: a second header, with other columns; import each part as "
                "a file of its own",
                csv.line);
        if (is_remark(table, &cells, count)) {
            table->file->totals += text_in_list(cells.items[0], TOTALS);
            continue;
        }
        if (csv.unclosed)
            return error_format("line %zu: a quotation mark is never closed", csv.line);
        if (count < table->header.count || cells.count > table->header.count)
            return error_format("line %zu: %zu cells, where the header has %zu", csv.line, count,
                                table->header.count);
        TRY(error_wrap(read(table, &cells), "line %zu", csv.line));
    }
    return NULL;
}

static struct error *survey_row(struct table *table, const text_array *cells)
{
    for (size_t i = 0; i < cells->count; i++) {
        struct heading *heading = &table->headings.items[i];
        if (heading->kind == DATE)
            cell_learn_date(&table->style, cells->items[i]);
        if (heading->kind == NUMBER)
            cell_learn_number(&table->style, cells->items[i]);
        if (cell_is_missing(cells->items[i]))
            continue;
        if (cell_looks_numeric(cells->items[i]))
            heading->numbers++;
        else
            heading->words++;
    }
    return NULL;
}

static struct error *survey_own_numbers(struct table *table, const text_array *cells)
{
    for (size_t i = 0; i < cells->count; i++)
        if (table->headings.items[i].kind == NUMBER)
            cell_learn_number(&table->style, cells->items[i]);
    return NULL;
}

static struct error *read_number(const struct table *table, const struct heading *heading,
                                 const char *cell, json_t *summary)
{
    double value;
    TRY(cell_parse_number(&table->style, cell, &value));
    int metric =
        text_equal(heading->name, "elapsed_seconds") ? METRIC_WALL : metric_find(heading->name);
    if (metric >= 0 && value < 0)
        return error_format("'%s' is below 0", cell);
    if (metric >= 0)
        summary_set_metric(summary, metric, value);
    else
        json_set_number(json_section(summary, "metrics"), heading->name, value);
    if (metric < 0 && heading->higher_is_better)
        json_set_text(json_section(summary, "better"), heading->name, "higher");
    return NULL;
}

static bool read_truth(const char *word, bool *yes)
{
    double number;
    if (parse_number(word, &number)) {
        *yes = number != 0;
        return true;
    }
    *yes = text_in_list(word, "true t yes y");
    return *yes || text_in_list(word, "false f no n");
}

/* A failed run that passed for a good one would spoil every median. */
static struct error *read_outcome(const struct table *table, const char *name, const char *cell,
                                  json_t *summary)
{
    static const char good[] =
        "ok pass passed success succeeded done completed finished recorded 0";
    AUTO_FREE char *word = text_copy(cell);
    double number;
    for (char *c = word; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (cell_is_missing(cell))
        return NULL;
    if (text_in_list(name, "exit_status signal")) {
        TRY(cell_parse_number(&table->style, cell, &number));
        /* Python gives a signal as a negative status. */
        if (number != 0 || text_equal(name, "exit_status"))
            json_set_number(summary, number < 0 ? "signal" : name, fabs(number));
        return NULL;
    }
    bool failed;
    if (text_equal(name, "status")) {
        failed = !text_in_list(word, good) && !text_equal(word, "exit 0");
    } else {
        bool yes;
        if (!read_truth(word, &yes))
            return error_format("'%s' is neither true nor false", cell);
        failed = text_equal(name, "failed") ? yes : !yes;
    }
    if (failed)
        json_object_set_new(summary, "failed", json_true());
    return NULL;
}

/* As `list` writes them. */
static bool read_tags(const char *cell, json_t *summary)
{
    AUTO_JSON json_t *tags = json_loads(cell, 0, NULL);
    return json_object_update(json_section(summary, "tags"), tags) == 0;
}

/* --name and --host outrank their columns. */
static bool is_given(const struct request *request, const char *field)
{
    return (request->name && text_equal(field, "name")) ||
           (request->host && text_equal(field, "host"));
}

static struct error *read_cell(const struct table *table, const struct heading *heading,
                               const char *cell, json_t *summary)
{
    const struct request *request = table->file->request;
    const char *name = heading->name;
    double started_s;
    if (heading->kind == NUMBER)
        return read_number(table, heading, cell, summary);
    if (heading->kind == OUTCOME)
        return read_outcome(table, name, cell, summary);
    if (text_equal(name, "tags") && read_tags(cell, summary))
        return NULL;
    if (heading->kind == DATE) {
        TRY(cell_parse_date(&table->style, cell, &started_s));
        summary_set_started(summary, started_s);
    } else if (heading->kind == TAG && *cell) {
        if (text_after(name, "tag."))
            name += strlen("tag.");
        json_set_text(json_section(summary, "tags"), name, cell);
        if (table->is_zstash || text_in_list(heading->name, PARAMETERS))
            json_array_append_new(json_list(summary, "parameters"), json_from_text(name));
    } else if (heading->kind == FIELD && *cell && !is_given(request, name)) {
        json_set_text(summary, name, cell);
    }
    return NULL;
}

static struct error *read_row(struct table *table, const text_array *cells)
{
    const char *base_name = text_basename(table->file->path);
    AUTO_FREE char *name =
        table->is_zstash ? text_copy("zstash") : text_slice(base_name, strcspn(base_name, "."));
    json_t *summary = import_file_add_run(table->file, name, import_file_date_in_name(table->file));
    array_each (heading, &table->headings) {
        size_t i = (size_t)(heading - table->headings.items);
        TRY(error_wrap(read_cell(table, heading, i < cells->count ? cells->items[i] : "", summary),
                       "column %s", heading->name));
    }
    if (table->is_zstash && !*json_text_at(summary, "started"))
        return error_format("zstash's results take their date from the file's name, which has "
                            "none, as in results_20260414.csv");
    return NULL;
}

static struct error *read_table(struct table *table)
{
    const struct request *request = table->file->request;
    int decimal, order;
    TRY(request_choice("decimal", request->decimal, (const char *[]){"point", "comma"}, 2,
                       &decimal));
    TRY(request_choice("dates", request->dates, (const char *[]){"dmy", "mdy"}, 2, &order));
    TRY(find_header(table));
    table->style.point_is_doubtful = table->body.delimiter == ';';
    if (request->decimal)
        table->style.decimal = decimal == 0 ? '.' : ',';
    if (request->dates) {
        table->style.order = order == 0 ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
        table->style.order_given = true;
    }
    TRY(each_row(table, survey_row));
    bool any_metric = false;
    array_each (heading, &table->headings) {
        /* A column of numbers with a stray word in it is an error further on, not a tag. */
        if (heading->kind == UNDECIDED)
            heading->kind = !table->is_zstash && heading->numbers > heading->words ? NUMBER : TAG;
        if (heading->kind == NUMBER && metric_find(heading->name) < 0 &&
            !mark_name_is_free(heading->name))
            return error_format("line %zu: '%s' cannot name a metric: use letters, digits and _",
                                table->body.line, heading->name);
        any_metric |= heading->kind == NUMBER;
    }
    if (!any_metric)
        return error_format("line %zu: no column is a metric (see: runprof-analyze metrics)",
                            table->body.line);
    TRY(each_row(table, survey_own_numbers));
    return each_row(table, read_row);
}

struct error *import_table(struct import_file *file)
{
    struct table table = {file};
    struct error *error = read_table(&table);
    array_each (heading, &table.headings)
        free(heading->name);
    array_free(&table.headings);
    text_array_free(&table.header);
    return error;
}
