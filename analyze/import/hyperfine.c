#include "analyze/import/hyperfine.h"

#include <math.h>

#include "analyze/import/sheet.h"
#include "proc/base/text.h"

static bool has_marks(const struct sheet *sheet)
{
    return sheet_count(sheet, "command mean") == 2 &&
           sheet_count(sheet, "stddev median user system min max") >= 4;
}

static bool is_json(const struct import_file *file)
{
    return strstr(file->text, "\"results\":") && strstr(file->text, "\"mean\":");
}

bool import_is_hyperfine(const struct import_file *file)
{
    return is_json(file) || sheet_recognise(file, has_marks);
}

/* Under a heading that was retyped, the name has lost its case. */
static const char *parameter_of(const struct sheet *sheet, size_t column)
{
    const char *name = text_after(sheet->header.items[column], "parameter_");
    if (!name)
        name = text_after(sheet->names.items[column], "parameter");
    return *name ? name : "parameter";
}

static struct error *read_row(struct sheet *sheet, void *unused)
{
    static const struct sheet_metric metrics[] = {
        {"mean", METRIC_WALL, 1}, {"user", METRIC_USER, 1}, {"system", METRIC_SYSTEM, 1}};
    (void)unused;
    const char *command = sheet_cell(sheet, "command");
    if (!*command)
        return error_format("it has no command");
    json_t *summary =
        import_file_add_run(sheet->file, command, import_file_date_in_name(sheet->file));
    for (size_t i = 0; i < sheet->cells.count; i++)
        if (text_after(sheet->names.items[i], "parameter"))
            import_run_parameter(summary, parameter_of(sheet, i), sheet->cells.items[i]);
    TRY(sheet_metrics(sheet, metrics, COUNT_OF(metrics), summary));
    import_run_add_cpu(summary);
    import_run_caveat(
        sheet->file->answer, summary,
        "each run is the mean of hyperfine's, failed ones too; its --export-json has every run");
    return NULL;
}

/* CPU time is given only as a mean. As every run's own, it would pass for having no spread. */
static void read_cpu(struct import_file *file, const json_t *result, json_t *summary)
{
    double user_s = json_number_at(result, "user"), system_s = json_number_at(result, "system");
    if (!(user_s >= 0 && system_s >= 0))
        return;
    if (json_array_size(json_object_get(result, "times")) == 1) {
        summary_set_metric(summary, METRIC_USER, user_s);
        summary_set_metric(summary, METRIC_SYSTEM, system_s);
        import_run_add_cpu(summary);
        return;
    }
    import_run_tag(summary, "mean_cpu_s", short_text_format("%.6f", user_s + system_s).text);
    import_file_warn(
        file, "left-out",
        "only wall time is kept for each run; hyperfine's mean CPU time is the tag mean_cpu_s");
}

static struct error *read_result(struct import_file *file, const json_t *result)
{
    const json_t *times = json_object_get(result, "times"), *time, *value;
    const char *command = json_text_at(result, "command"), *key;
    if (!*command || !json_array_size(times))
        return error_format("it has no command or no times");
    size_t i;
    json_array_foreach (times, i, time) {
        if (!(json_as_number(time) >= 0 && json_as_number(time) < 1e18))
            return error_format("time %zu is not a number of seconds", i + 1);
        json_t *summary = import_file_add_run(file, command, import_file_date_in_name(file));
        summary_set_metric(summary, METRIC_WALL, json_as_number(time));
        read_cpu(file, result, summary);
        json_object_foreach (json_object_get(result, "parameters"), key, value)
            import_run_parameter(summary, key,
                                 json_is_number(value) ? plain_number(json_as_number(value)).text
                                                       : json_as_text(value));
        const json_t *code = json_array_get(json_object_get(result, "exit_codes"), i);
        json_set_number(summary, "exit_status", json_as_number(code));
        /* Null stands for a signal. */
        if (json_is_null(code))
            json_object_set_new(summary, "failed", json_true());
    }
    return NULL;
}

struct error *import_hyperfine(struct import_file *file)
{
    if (!is_json(file))
        return sheet_read(file, has_marks, read_row, NULL);
    json_error_t problem;
    AUTO_JSON json_t *document = json_loads(file->text, JSON_REJECT_DUPLICATES, &problem);
    if (!document)
        return error_format("line %d: hyperfine's JSON is damaged: %s", problem.line, problem.text);
    size_t i;
    const json_t *result;
    json_array_foreach (json_object_get(document, "results"), i, result)
        TRY(error_wrap(read_result(file, result), "result %zu", i + 1));
    return NULL;
}
