#include "analyze/import/reframe.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "analyze/import/quantity.h"
#include "analyze/import/sheet.h"
#include "proc/base/text.h"
#include "writer/parse/marks.h"

/* The form with no header, which has a line for each variable. */
#define OLD_MARK "|reframe "
#define OLD_HEADER                                                                              \
    "job_completion_time|info|jobid|num_tasks|perf_var|perf_value|perf_lower_thres|perf_upper_" \
    "thres|perf_unit"

struct perflog {
    json_t *units;     /* of each metric so far */
    json_t *last_case; /* to which another line may add a variable */
};

static bool has_marks(const struct sheet *sheet)
{
    size_t values = 0, units = 0;
    array_each (name, &sheet->names) {
        values += text_ends_with(*name, "value");
        units += text_ends_with(*name, "unit");
    }
    return values && (sheet_count(sheet, "jobcompletiontime jobcompletiontimeunix") ||
                      (units && sheet_count(sheet, "environ displayname numtasks info") >= 2));
}

static bool is_old_form(const struct import_file *file)
{
    const char *mark = strstr(file->text, OLD_MARK);
    return mark && strstr(mark, "|ref=") && !sheet_recognise(file, has_marks);
}

bool import_is_reframe(const struct import_file *file)
{
    return sheet_recognise(file, has_marks) || is_old_form(file);
}

/* "TEST %PARAMETER=VALUE /HASH @SYSTEM:PARTITION+ENVIRONMENT", of which only the first is sure; or
 * "TEST on SYSTEM:PARTITION using ENVIRONMENT". */
static void read_description(struct import_file *file, const char *text, json_t *summary)
{
    AUTO_TEXTS text_array words = {0};
    text_split(text, ' ', &words);
    for (size_t i = 1; i < words.count; i++) {
        char *word = words.items[i];
        if (*word == '%' && strchr(word, '=')) {
            AUTO_BUFFER struct buffer value = {0};
            const char *key = strsep(&word, "=") + 1;
            buffer_add_text(&value, word);
            while (i + 1 < words.count && !strchr("%/@~", *words.items[i + 1]))
                buffer_format(&value, " %s", words.items[++i]);
            import_run_parameter(summary, key, buffer_text(&value));
        } else if (*word == '@') {
            import_run_host(file, summary, strsep(&word, "+") + 1);
            import_run_parameter(summary, "environ", word ? word : "");
        } else if (text_equal(words.items[i - 1], "on")) {
            import_run_host(file, summary, word);
        } else if (text_equal(words.items[i - 1], "using")) {
            import_run_parameter(summary, "environ", word);
        }
    }
}

static struct error *add_case(struct sheet *sheet, json_t **out)
{
    const char *text = sheet_cell(sheet, "info displayname name uniquename shortname"),
               *system = sheet_cell(sheet, "systempartition system"),
               *partition = sheet_cell(sheet, "partition");
    double ended_s;
    TRY(sheet_date(sheet, "jobcompletiontime jobcompletiontimeunix asctime", &ended_s));
    AUTO_FREE char *name =
                       *text ? text_slice(text, strcspn(text, " ")) : import_file_stem(sheet->file),
                   *host =
                       text_format("%s%s%s", system, *system && *partition ? ":" : "", partition);
    json_t *summary = *out = import_file_add_run(sheet->file, name, floor(ended_s));
    import_run_host(sheet->file, summary, host);
    import_run_tag(summary, "job", sheet_whole(sheet, "jobid").text);
    import_run_parameter(summary, "environ", sheet_cell(sheet, "environ"));
    import_run_parameter(summary, "num_tasks", sheet_whole(sheet, "numtasks").text);
    import_run_parameter(summary, "num_cpus_per_task", sheet_whole(sheet, "numcpuspertask").text);
    read_description(sheet->file, text, summary);
    return NULL;
}

static char *metric_name(const char *variable)
{
    char *name = text_copy(variable);
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) || *c == '.' ? tolower((unsigned char)*c) : '_');
    if (metric_find(name) < 0)
        return name;
    free(name);
    AUTO_FREE char *other = text_format("reframe_%s", variable);
    return metric_name(other);
}

/* "higher", "lower" or NULL. Seconds a day are a cost, but nanoseconds a day are a speed. */
static const char *better_by_unit(const char *unit)
{
    double factor;
    AUTO_FREE char *top = text_slice(unit, strcspn(unit, "/"));
    enum unit kind = quantity_kind(top, &factor);
    if (kind == UNIT_SECONDS && !(strchr(unit, '/') && factor < 1e-6))
        return "lower";
    if (strchr(unit, '/'))
        return quantity_kind(strrchr(unit, '/') + 1, &factor) == UNIT_SECONDS ? "higher" : NULL;
    if (strcasestr(unit, "flop") || import_word_is(unit, "sypd iops fps gbps mbps hz"))
        return "higher";
    return kind == UNIT_BYTES || import_word_is(unit, "j kj") ? "lower" : NULL;
}

/* The cell of a variable's column, such as its "unit". */
static const char *cell_of(const struct sheet *sheet, const char *stem, const char *part)
{
    AUTO_FREE char *name = text_format("%s%s", stem, part);
    return sheet_cell(sheet, name);
}

/* A test that bounds a variable on one side says which way is worse. */
static const char *better_by_bounds(const struct sheet *sheet, const char *stem)
{
    bool lower = cell_looks_numeric(cell_of(sheet, stem, "lowerthres")),
         upper = cell_looks_numeric(cell_of(sheet, stem, "upperthres"));
    if (lower == upper)
        return NULL;
    return lower ? "higher" : "lower";
}

static struct error *read_variable(struct sheet *sheet, struct perflog *log, size_t column,
                                   json_t *summary)
{
    const char *heading = sheet->header.items[column], *own = sheet->names.items[column];
    AUTO_FREE char *stem = text_slice(own, strlen(own) - strlen("value")),
                   *variable =
                       text_slice(heading, strlen(heading) - strlen(*stem ? "_value" : "value"));
    bool is_named_in_row = text_equal(stem, "perf") && sheet_count(sheet, "perfvar");
    AUTO_FREE char *name = metric_name(is_named_in_row ? sheet_cell(sheet, "perfvar") : variable);
    const char *unit = cell_of(sheet, stem, "unit");
    double value;
    TRY(error_wrap(cell_parse_number(&sheet->style, sheet_cell_at(sheet, column), &value),
                   "column %s", heading));
    if (isnan(value))
        return NULL;
    if (!mark_name_is_free(name))
        return error_format("'%s' cannot name a metric: use letters, digits and _", name);
    if (json_object_get(log->units, name) && strcasecmp(json_text_at(log->units, name), unit) != 0)
        return error_format("%s is in '%s' here and in '%s' before; import each part under a "
                            "--name of its own",
                            name, unit, json_text_at(log->units, name));
    json_set_text(log->units, name, unit);
    json_set_number(json_section(summary, "metrics"), name, value);
    json_set_text(json_section(summary, "units"), name, unit);
    const char *better = import_file_better(sheet->file, name);
    better = better ? better : better_by_bounds(sheet, stem);
    better = better ? better : better_by_unit(unit);
    if (!better)
        import_file_warn(sheet->file, "direction",
                         "less of %s is taken to be better; if more is, delete these runs and "
                         "import with --metric %s:higher",
                         name, name);
    else if (text_equal(better, "higher"))
        json_set_text(json_section(summary, "better"), name, better);
    return NULL;
}

static bool continues(const json_t *last, const json_t *summary, const char *variable)
{
    static const char *const members[] = {"name", "host", "started", "tags"};
    AUTO_FREE char *name = metric_name(variable);
    bool same = last && *variable && !json_object_get(json_object_get(last, "metrics"), name);
    for (size_t i = 0; same && i < COUNT_OF(members); i++)
        same = json_equal(json_object_get(last, members[i]), json_object_get(summary, members[i]));
    return same;
}

static struct error *read_row(struct sheet *sheet, void *state)
{
    struct perflog *log = state;
    json_t *summary, *runs = sheet->file->runs;
    TRY(add_case(sheet, &summary));
    if (continues(log->last_case, summary, sheet_cell(sheet, "perfvar"))) {
        json_array_remove(runs, json_array_size(runs) - 1);
        summary = log->last_case;
    }
    log->last_case = summary;
    for (size_t i = 0; i < sheet->names.count; i++)
        if (text_ends_with(sheet->names.items[i], "value"))
            TRY(read_variable(sheet, log, i, summary));
    /* A case that only missed its reference ran well, and is the very one that history needs. */
    const char *result = sheet_cell(sheet, "result"), *phase = sheet_cell(sheet, "failphase");
    bool passed = !*result || import_word_is(result, "pass success");
    if (!json_object_get(summary, "units") ||
        (!passed && *phase && !import_word_is(phase, "performance")))
        json_object_set_new(summary, "failed", json_true());
    return NULL;
}

/* "TIME|reframe VERSION|INFO|jobid=ID|[num_tasks=N|]VARIABLE=VALUE|ref=R (l=L, u=U)[|UNIT]" */
static bool add_old_line(const char *line, struct buffer *out)
{
    AUTO_TEXTS text_array parts = {0};
    text_split(line, '|', &parts);
    const char *job = "", *tasks = "";
    size_t ref = 3;
    for (; ref < parts.count && !text_after(parts.items[ref], "ref="); ref++) {
        if (text_after(parts.items[ref], "jobid="))
            job = strchr(parts.items[ref], '=') + 1;
        if (text_after(parts.items[ref], "num_tasks="))
            tasks = strchr(parts.items[ref], '=') + 1;
    }
    char *value = ref < parts.count ? strrchr(parts.items[ref - 1], '=') : NULL, lower[32] = "",
         upper[32] = "";
    if (!value || sscanf(parts.items[ref], "ref=%*s (l=%31[^,], u=%31[^)])", lower, upper) != 2)
        return false;
    *value++ = '\0';
    const char *cells[] = {parts.items[0],
                           parts.items[2],
                           job,
                           tasks,
                           parts.items[ref - 1],
                           value,
                           lower,
                           upper,
                           ref + 1 < parts.count ? parts.items[ref + 1] : ""};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        csv_add_cell(out, cells[i], '|');
    return true;
}

static struct error *add_header(char *text, struct buffer *out)
{
    buffer_add_text(out, OLD_HEADER);
    size_t number = 1;
    for (char *line; (line = strsep(&text, "\n")); number++) {
        buffer_add_char(out, '\n');
        if (strchr(line, '|') && !add_old_line(line, out))
            return error_format("line %zu has no VARIABLE=VALUE|ref=... as ReFrame 3 wrote it",
                                number);
    }
    return NULL;
}

struct error *import_reframe(struct import_file *file)
{
    AUTO_JSON json_t *units = json_object();
    struct perflog log = {units};
    if (!is_old_form(file))
        return sheet_read(file, has_marks, read_row, &log);
    AUTO_BUFFER struct buffer table = {0};
    TRY(add_header(file->text, &table));
    return sheet_read_rewritten(file, table.data, 1, has_marks, read_row, &log);
}
