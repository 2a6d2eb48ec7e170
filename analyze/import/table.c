#include "analyze/import/table.h"

#include <ctype.h>
#include <math.h>

#include "analyze/import/cell_parse.h"
#include "analyze/import/csv.h"
#include "analyze/import/quantity.h"
#include "analyze/import/sheet.h"
#include "proc/base/text.h"
#include "writer/parse/marks.h"

/* Numbers under these headings describe a run rather than measure it. */
#define PARAMETERS "workers threads tasks ranks nodes cores size n"
#define SETTINGS PARAMETERS " version run repeat build"
#define IDS "job jobid job_number pid ppid uid gid index attempt seed"
#define EXITS "exit exitcode exit_code returncode return_code"

enum kind { IGNORED, FIELD, DATE, NUMBER, OUTCOME, TAG, UNDECIDED };

struct heading {
    char *name;
    enum kind kind;
    enum kind former_kind; /* what release 1 took it for, on which ids depend */
    bool higher_is_better;
    size_t numbers, words;
    size_t quantities; /* those of the words that are a number and a unit */
    bool is_measured;  /* one of which is written as a measurement is, and not as a request: 16G */
    char *unit;        /* of the first */
};

struct table {
    struct import_file *file;
    struct csv body;
    text_array header;
    ARRAY(struct heading) headings;
    struct cell_style style;
    bool is_zstash;
    double date_s; /* of rows that have none */
};

static struct heading read_heading(const struct import_file *file, const char *cell)
{
    struct heading heading = {text_copy(cell + strspn(cell, "# ")), UNDECIDED};
    for (char *c = heading.name; *c; c++)
        *c = (char)(strchr(" -\n", *c) ? '_' : tolower((unsigned char)*c));
    heading.higher_is_better = text_ends_with(heading.name, ":higher");
    bool is_declared = heading.higher_is_better || text_ends_with(heading.name, ":lower");
    if (is_declared)
        *strrchr(heading.name, ':') = '\0';
    const char *better = import_file_better(file, heading.name);
    if (better) {
        is_declared = true;
        heading.higher_is_better = text_equal(better, "higher");
    }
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
             text_equal(heading.name, "elapsed_seconds") || is_declared)
        heading.kind = NUMBER;
    else if (text_after(heading.name, "tag.") || text_in_list(heading.name, SETTINGS))
        heading.kind = TAG;
    return heading;
}

static size_t count_known(const struct import_file *file, const text_array *cells)
{
    size_t known = 0;
    array_each (cell, cells) {
        struct heading heading = read_heading(file, *cell);
        known += heading.kind != UNDECIDED && heading.kind != IGNORED;
        free(heading.name);
    }
    return known;
}

static bool is_header(const struct table *table, const text_array *cells)
{
    return !csv_has_digit(cells) && count_known(table->file, cells) >= 2;
}

static const char *why_no_header(const char *text)
{
    text += strspn(text, " \t\n");
    if (!*text)
        return "it is empty";
    if (*text == '<')
        return "it is HTML or XML";
    if (*text == '{' || (*text == '[' && strchr("[{\"", text[1 + strspn(text + 1, " \t\n")])))
        return "it is JSON, but neither hyperfine's nor Snakemake's";
    if (strcasestr(text, "maxresident)k") || strstr(text, "\nreal\t") || strstr(text, "\nreal "))
        return "it has the short text of time, which names no command; use /usr/bin/time -v";
    return "it has no header with a column that runprof knows, and no other tool's marks";
}

/* The header is the early row, split by whichever delimiter, with the most names that we know. */
static struct error *find_header(struct table *table)
{
    size_t best = 0;
    for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
        struct csv csv = {table->file->text, *delimiter};
        AUTO_TEXTS text_array cells = {0};
        while (csv.lines_read < CSV_TITLE_LIMIT_LINES && csv_next(&csv, &cells)) {
            /* Rows under a header are data, though a wider header may follow. */
            if (best && table->body.delimiter == *delimiter && is_header(table, &table->header) &&
                csv_has_digit(&cells) && cells.count == table->header.count)
                break;
            if (cells.count > CSV_COLUMN_LIMIT || count_known(table->file, &cells) <= best)
                continue;
            best = count_known(table->file, &cells);
            text_array_free(&table->header);
            table->header = cells;
            cells = (text_array){0};
            table->body = csv;
        }
    }
    table->file->is_unknown = !best;
    if (!best)
        return error_format("%s", why_no_header(table->file->text));
    array_each (cell, &table->header) {
        struct heading *heading = array_push(&table->headings);
        *heading = read_heading(table->file, *cell);
        for (const struct heading *other = table->headings.items; other < heading; other++)
            if (heading->kind != IGNORED && (text_equal(other->name, heading->name) ||
                                             (heading->kind == DATE && other->kind == DATE)))
                return error_format("line %zu: the columns '%s' and '%s' say the same thing",
                                    table->body.line, other->name, heading->name);
    }
    return NULL;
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
    if (csv_is_comment(first)) {
        size_t digits = strspn(first + 1, "0123456789");
        bool is_build_number = digits > 0 && first[1 + digits] == '\0';
        return !whole || !is_build_number;
    }
    if (text_in_list(first, CSV_TOTALS))
        return has_gap || !dated;
    return !csv_has_digit(cells) && (!whole || all_filler || has_unit || cells->count == 1);
}

typedef struct error *row_reader(struct table *table, const text_array *cells);

static struct error *each_row(struct table *table, row_reader *read)
{
    struct csv csv = table->body;
    table->file->totals = 0;
    AUTO_TEXTS text_array cells = {0};
    for (size_t count; (count = csv_next(&csv, &cells));) {
        if (!cells.count || csv_same_cells(&cells, &table->header))
            continue;
        if (is_header(table, &cells) && *cells.items[0] != '#')
            return csv_second_header(&csv);
        if (is_remark(table, &cells, count)) {
            table->file->totals += text_in_list(cells.items[0], CSV_TOTALS);
            continue;
        }
        TRY(csv_check_row(&csv, &cells, count, table->header.count));
        TRY(error_wrap(read(table, &cells), "line %zu", csv.line));
    }
    return NULL;
}

static void survey_quantity(struct heading *heading, const char *cell)
{
    const char *unit = quantity_unit(cell);
    AUTO_FREE char *number = quantity_number(cell);
    double factor;
    if (!unit || !*unit || !cell_looks_numeric(number))
        return;
    if (!heading->unit)
        heading->unit = text_copy(unit);
    if (quantity_kind(unit, &factor) == UNIT_NONE && !strchr(unit, '/'))
        return;
    heading->quantities++;
    heading->is_measured |= strpbrk(cell, " .,") || text_ends_with(heading->name, "_s") ||
                            text_ends_with(heading->name, "_bytes");
}

static struct error *survey_numbers(struct table *table, const text_array *cells)
{
    for (size_t i = 0; i < cells->count; i++) {
        if (table->headings.items[i].kind != NUMBER)
            continue;
        AUTO_FREE char *number = quantity_number(cells->items[i]);
        cell_learn_number(&table->style, number);
    }
    return NULL;
}

static struct error *survey_row(struct table *table, const text_array *cells)
{
    for (size_t i = 0; i < cells->count; i++) {
        struct heading *heading = &table->headings.items[i];
        if (heading->kind == DATE)
            cell_learn_date(&table->style, cells->items[i]);
        if (cell_is_missing(cells->items[i]))
            continue;
        if (cell_looks_numeric(cells->items[i])) {
            heading->numbers++;
        } else {
            heading->words++;
            survey_quantity(heading, cells->items[i]);
        }
    }
    return survey_numbers(table, cells);
}

/* A metric of the user's is in the unit that ends its name, as time_ms is; else in seconds or
 * bytes, if its cells are times or sizes; else in the one unit that they all have. */
static struct error *parse_own(const struct table *table, const struct heading *heading,
                               const char *cell, double *out)
{
    const char *unit = quantity_unit(cell), *ending = strrchr(heading->name, '_');
    double factor, named_factor;
    enum unit kind = heading->unit ? quantity_kind(heading->unit, &factor) : UNIT_NONE;
    if (!heading->unit || !unit)
        return cell_parse_number(&table->style, cell, out);
    if (kind == UNIT_NONE) {
        AUTO_FREE char *number = quantity_number(cell);
        if (*unit && !text_equal(unit, heading->unit))
            return error_format("'%s' is not in %s, as the cells before it are", cell,
                                heading->unit);
        return cell_parse_number(&table->style, number, out);
    }
    bool is_named = ending && quantity_kind(ending + 1, &named_factor) == kind;
    if (!is_named && !*unit && factor != 1)
        return error_format("'%s' has no unit, where other cells have %s", cell, heading->unit);
    double scale = is_named ? named_factor : 1;
    TRY(quantity_parse(&table->style, cell, kind, scale, out));
    *out /= scale;
    return NULL;
}

static struct error *read_number(const struct table *table, const struct heading *heading,
                                 const char *cell, json_t *summary)
{
    double value = NAN;
    int metric =
        text_equal(heading->name, "elapsed_seconds") ? METRIC_WALL : metric_find(heading->name);
    if (metric >= 0)
        TRY(quantity_parse(&table->style, cell, metric_table[metric].unit, 1, &value));
    else
        TRY(parse_own(table, heading, cell, &value));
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
    if (text_in_list(name, EXITS))
        name = "exit_status";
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
                               enum kind kind, const char *cell, json_t *summary)
{
    const struct request *request = table->file->request;
    const char *name = heading->name;
    double started_s;
    if (kind == NUMBER)
        return read_number(table, heading, cell, summary);
    if (kind == OUTCOME)
        return read_outcome(table, name, cell, summary);
    if (text_equal(name, "tags") && read_tags(cell, summary))
        return NULL;
    if (kind == DATE) {
        TRY(cell_parse_date(&table->style, cell, &started_s));
        summary_set_started(summary, started_s);
    } else if (kind == TAG && *cell) {
        if (text_after(name, "tag."))
            name += strlen("tag.");
        json_set_text(json_section(summary, "tags"), name, cell);
        if (table->is_zstash || text_in_list(heading->name, PARAMETERS))
            json_array_append_new(json_list(summary, "parameters"), json_from_text(name));
    } else if (kind == FIELD && *cell && !is_given(request, name)) {
        json_set_text(summary, name, cell);
    }
    return NULL;
}

static struct error *read_cells(const struct table *table, const text_array *cells,
                                bool as_formerly, json_t *summary)
{
    array_each (heading, &table->headings) {
        size_t i = (size_t)(heading - table->headings.items);
        TRY(error_wrap(read_cell(table, heading, as_formerly ? heading->former_kind : heading->kind,
                                 i < cells->count ? cells->items[i] : "", summary),
                       "column %s", heading->name));
    }
    return NULL;
}

static struct error *read_row(struct table *table, const text_array *cells)
{
    struct import_file *file = table->file;
    AUTO_FREE char *name = table->is_zstash ? text_copy("zstash") : import_file_stem(file);
    json_t *summary = import_file_add_run(file, name, table->date_s);
    bool has_changed = false;
    array_each (heading, &table->headings)
        has_changed |= heading->kind != heading->former_kind;
    if (has_changed) {
        json_t *former = json_deep_copy(summary);
        json_object_set_new(summary, IMPORT_FORMER_READING, former);
        TRY(read_cells(table, cells, true, former));
    }
    TRY(read_cells(table, cells, false, summary));
    if (table->is_zstash && !*json_text_at(summary, "started"))
        return error_format(
            "zstash's results take their date from the file's name or its folder's, "
            "as in performance_20260414/results.csv, and neither has one");
    return NULL;
}

/* A column of numbers with a stray word in it is an error further on, not a tag. */
static void decide(const struct table *table, struct heading *heading)
{
    heading->former_kind = heading->kind;
    if (heading->kind != UNDECIDED)
        return;
    size_t measured = heading->is_measured ? heading->quantities : 0;
    bool is_numeric = heading->numbers + measured > heading->words - measured;
    heading->former_kind = !table->is_zstash && heading->numbers > heading->words ? NUMBER : TAG;
    if (table->is_zstash || !is_numeric || text_in_list(heading->name, IDS) ||
        text_ends_with(heading->name, "_id"))
        heading->kind = TAG;
    else
        heading->kind = text_in_list(heading->name, EXITS) ? OUTCOME : NUMBER;
}

/* Any table may have a column called name or date. Ours has a metric that is ours or is declared,
 * or two of the columns that say which run a row is, or hardly any other column. */
static struct error *check_is_ours(const struct table *table)
{
    size_t identifying = 0, unknown = 0;
    const char *familiar = "";
    array_each (heading, &table->headings) {
        if (heading->kind == NUMBER)
            return NULL;
        identifying +=
            heading->kind == FIELD || heading->kind == DATE || text_after(heading->name, "tag.");
        unknown += heading->kind == UNDECIDED;
        if (!*familiar && heading->kind != UNDECIDED && heading->kind != IGNORED)
            familiar = heading->name;
    }
    if (identifying >= 2 || unknown <= 1)
        return NULL;
    table->file->is_unknown = true;
    return error_format("line %zu: this table has a column '%s', but none that is a metric of "
                        "runprof's; name those that are measurements with --metric COLUMN[:higher]",
                        table->body.line, familiar);
}

static struct error *read_table(struct table *table)
{
    TRY(find_header(table));
    TRY(check_is_ours(table));
    TRY(import_file_style(table->file, table->body.delimiter, &table->style));
    TRY(each_row(table, survey_row));
    bool any_metric = false;
    array_each (heading, &table->headings) {
        decide(table, heading);
        if (heading->kind == NUMBER && metric_find(heading->name) < 0 &&
            !mark_name_is_free(heading->name))
            return error_format("line %zu: '%s' cannot name a metric: use letters, digits and _",
                                table->body.line, heading->name);
        any_metric |= heading->kind == NUMBER;
    }
    table->file->is_unknown = !any_metric;
    if (!any_metric)
        return error_format("line %zu: no column is a metric (see: runprof-analyze metrics)",
                            table->body.line);
    TRY(each_row(table, survey_numbers));
    return each_row(table, read_row);
}

static struct error *import_rows(struct table *table)
{
    struct error *error = read_table(table);
    array_each (heading, &table->headings) {
        free(heading->name);
        free(heading->unit);
    }
    array_free(&table->headings);
    text_array_free(&table->header);
    return error;
}

struct error *import_table(struct import_file *file)
{
    return import_rows(&(struct table){file, .date_s = import_file_date_in_name(file)});
}

static bool has_marks_of_zstash(const struct sheet *sheet)
{
    return sheet_count(sheet, "elapsedseconds") &&
           sheet_count(sheet, "operation testlabel hpsslabel createsubdir");
}

bool import_is_zstash(const struct import_file *file)
{
    return sheet_recognise(file, has_marks_of_zstash);
}

struct error *import_zstash(struct import_file *file)
{
    return import_rows(
        &(struct table){file, .is_zstash = true, .date_s = import_file_date_in_path(file)});
}
