#include "analyze/import/import_file.h"

#include <ctype.h>
#include <math.h>

#include "analyze/dates.h"
#include "proc/base/file.h"
#include "proc/base/text.h"

json_t *import_file_add_run(struct import_file *file, const char *name, double started_s)
{
    json_t *summary = summary_create("", file->request->name ? file->request->name : name);
    json_object_set_new(summary, "complete", json_true());
    json_set_text(summary, "host", file->request->host);
    if (!isnan(started_s))
        summary_set_started(summary, started_s);
    json_array_append_new(file->runs, summary);
    return summary;
}

/* Too few digits for a time, as in 20260414_02 or 2026-04-14_02, are more likely a serial number.
 */
static bool has_partial_time(const char *date, size_t length)
{
    bool has_dashes = date[strlen("2026")] == '-';
    if (length == strlen("20260414_02"))
        return true;
    return length == (has_dashes ? strlen("2026-04-14_02") : strlen("20260414_02103"));
}

static double date_in(const char *name)
{
    const size_t shortest = strlen("20260414"), longest = strlen("2026-04-14_02:10:44");
    for (const char *c = name; *c; c++) {
        if (!text_after(c, "20"))
            continue;
        /* The longest reading first, so that a time is not lost. */
        for (size_t length = strnlen(c, longest); length >= shortest; length--) {
            AUTO_FREE char *part = text_slice(c, length);
            double unix_s;
            if (!has_partial_time(c, length) && date_parse_iso_utc(part, &unix_s))
                return unix_s;
        }
    }
    return NAN;
}

double import_file_date_in_name(const struct import_file *file)
{
    return date_in(text_basename(file->path));
}

double import_file_date_in_path(const struct import_file *file)
{
    double unix_s = import_file_date_in_name(file);
    if (!isnan(unix_s))
        return unix_s;
    AUTO_FREE char *folder = import_file_folder(file);
    return date_in(folder);
}

char *import_file_folder(const struct import_file *file)
{
    AUTO_FREE char *whole = realpath(file->path, NULL),
                   *folder = file_directory(whole ? whole : file->path);
    return text_copy(text_basename(folder));
}

char *import_file_stem(const struct import_file *file)
{
    const char *name = text_basename(file->path);
    return text_slice(name, strcspn(name, "."));
}

struct error *import_file_style(const struct import_file *file, char delimiter,
                                struct cell_style *style)
{
    const struct request *request = file->request;
    int decimal, order;
    TRY(request_choice("decimal", request->decimal, (const char *[]){"point", "comma"}, 2,
                       &decimal));
    TRY(request_choice("dates", request->dates, (const char *[]){"dmy", "mdy"}, 2, &order));
    *style = (struct cell_style){.point_is_doubtful = delimiter == ';'};
    if (request->decimal)
        style->decimal = decimal == 0 ? '.' : ',';
    if (request->dates) {
        style->order = order == 0 ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
        style->order_given = true;
    }
    return NULL;
}

const char *import_file_better(const struct import_file *file, const char *metric)
{
    AUTO_TEXTS text_array settings = {0};
    array_each (list, &file->request->metrics)
        text_split(*list, ',', &settings);
    array_each (setting, &settings) {
        size_t length = strlen(metric);
        if (strncasecmp(*setting, metric, length) != 0)
            continue;
        if (text_equal(*setting + length, ":higher"))
            return "higher";
        if (text_in_list(*setting + length, ":lower") || !(*setting)[length])
            return "lower";
    }
    return NULL;
}

static void warn_once(struct answer *answer, const char *code, const char *message)
{
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(answer->document, "warnings"), i, warning)
        if (text_equal(json_text_at(warning, "message"), message))
            return;
    answer_warn(answer, code, "%s", message);
}

void import_file_warn(struct import_file *file, const char *code, const char *format, ...)
{
    AUTO_BUFFER struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format(&message, "%s: ", file->path);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    warn_once(file->answer, code, message.data);
}

void import_file_left_out(struct import_file *file, size_t count, const char *which)
{
    if (count)
        import_file_warn(file, "left-out", "left out %zu row%s %s", count,
                         text_plural((double)count), which);
    file->left_out += count;
}

void import_run_tag(json_t *summary, const char *key, const char *value)
{
    if (*key && *value)
        json_set_text(json_section(summary, "tags"), key, value);
}

void import_run_parameter(json_t *summary, const char *key, const char *value)
{
    if (*key && *value && !json_object_get(json_object_get(summary, "tags"), key))
        json_array_append_new(json_list(summary, "parameters"), json_from_text(key));
    import_run_tag(summary, key, value);
}

void import_run_host(const struct import_file *file, json_t *summary, const char *host)
{
    if (*host && !file->request->host)
        json_set_text(summary, "host", host);
}

void import_run_add_cpu(json_t *summary)
{
    summary_set_metric(summary, METRIC_CPU,
                       summary_metric(summary, METRIC_USER) +
                           summary_metric(summary, METRIC_SYSTEM));
}

void import_run_caveat(struct answer *answer, json_t *summary, const char *message)
{
    if (!summary_has_warning(summary, "imported"))
        summary_warn(summary, "imported", "%s", message);
    warn_once(answer, "imported", message);
}

bool import_word_is(const char *word, const char *list)
{
    AUTO_FREE char *lower = text_copy(word);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return *lower && text_in_list(lower, list);
}
