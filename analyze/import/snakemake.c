#include "analyze/import/snakemake.h"

#include <math.h>

#include "analyze/import/sheet.h"
#include "proc/base/text.h"

#define SECOND_SAMPLE_S 0.5

static bool has_marks(const struct sheet *sheet)
{
    return sheet_count(sheet, "s") && sheet_count(sheet, "hms maxrss maxvms meanload");
}

static bool is_json_lines(const struct import_file *file)
{
    return strstr(file->text, "\"h:m:s\":");
}

bool import_is_snakemake(const struct import_file *file)
{
    return is_json_lines(file) || sheet_recognise(file, has_marks);
}

/* Its path below a folder of benchmarks, as "align/A": rules often share their files' names. */
static char *name_from_path(const char *path)
{
    AUTO_FREE char *whole = realpath(path, NULL);
    const char *name = text_basename(path);
    for (const char *c = whole; c && (c = strchr(c, '/')); c++) {
        const char *end = strchr(c + 1, '/');
        if (end && (text_after(c, "/benchmark/") || text_after(c, "/benchmarks/")))
            name = end + 1;
    }
    const char *extension = strrchr(text_basename(name), '.');
    return text_slice(name,
                      extension && extension != name ? (size_t)(extension - name) : strlen(name));
}

/* They are written as Python prints a dict of texts. */
static void read_wildcards(const char *cell, json_t *summary)
{
    AUTO_FREE char *text = text_copy(cell);
    for (char *c = text; (c = strchr(c, '\''));)
        *c = '"';
    AUTO_JSON json_t *wildcards = json_loads(text, 0, NULL);
    const char *key;
    const json_t *value;
    json_object_foreach (wildcards, key, value)
        import_run_parameter(summary, key, json_as_text(value));
    if (!json_is_object(wildcards))
        import_run_parameter(summary, "wildcards", cell);
}

static struct error *read_row(struct sheet *sheet, void *name)
{
    static const struct sheet_metric wall = {"s", METRIC_WALL, 1},
                                     sampled[] = {
                                         {"cputime", METRIC_CPU, 1},
                                         {"maxrss", METRIC_PEAK_RSS_SUM, MIB},
                                         {"maxuss", METRIC_PEAK_USS, MIB},
                                         {"maxpss", METRIC_PEAK_PSS, MIB},
                                         {"maxpss", METRIC_PEAK_MEMORY, MIB},
                                         {"ioin", METRIC_STORAGE_READ, MIB},
                                         {"ioout", METRIC_STORAGE_WRITE, MIB},
                                     };
    const char *rule = sheet_cell(sheet, "rulename");
    json_t *summary = import_file_add_run(sheet->file, *rule ? rule : name,
                                          import_file_date_in_name(sheet->file));
    read_wildcards(sheet_cell(sheet, "wildcards"), summary);
    import_run_parameter(summary, "threads", sheet_whole(sheet, "threads").text);
    TRY(sheet_metrics(sheet, &wall, 1, summary));
    if (summary_metric(summary, METRIC_WALL) < SECOND_SAMPLE_S) {
        import_file_warn(sheet->file, "sampled",
                         "Snakemake looked at a job under half a second only as it started, so "
                         "only its wall time is kept");
        return NULL;
    }
    import_run_caveat(
        sheet->file->answer, summary,
        "Snakemake samples every 0.5 to 30 s, so its CPU time, memory and I/O may fall short");
    return sheet_metrics(sheet, sampled, COUNT_OF(sampled), summary);
}

/* Rewrites JSON lines as the table. */
static struct error *make_table(char *text, struct buffer *out)
{
    static const char *const keys[] = {"s",      "max_rss",  "max_uss",   "max_pss",   "io_in",
                                       "io_out", "cpu_time", "rule_name", "wildcards", "threads"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        csv_add_cell(out, keys[i], '\t');
    size_t number = 1;
    for (char *line; (line = strsep(&text, "\n")); number++) {
        json_error_t problem;
        AUTO_JSON json_t *record = json_loads(line, 0, &problem);
        if (*text_trim(line) && !json_object_get(record, "s"))
            return error_format("line %zu is not a benchmark in JSON: %s", number,
                                record ? "it has no s" : problem.text);
        buffer_add_char(out, '\n');
        for (size_t i = 0; record && i < COUNT_OF(keys); i++) {
            const json_t *value = json_object_get(record, keys[i]);
            AUTO_FREE char *other = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
            csv_add_cell(out, other && !json_is_string(value) ? other : json_as_text(value), '\t');
        }
    }
    return NULL;
}

struct error *import_snakemake(struct import_file *file)
{
    AUTO_FREE char *name = name_from_path(file->path);
    if (!is_json_lines(file))
        return sheet_read(file, has_marks, read_row, name);
    AUTO_BUFFER struct buffer table = {0};
    TRY(make_table(file->text, &table));
    return sheet_read_rewritten(file, table.data, 1, has_marks, read_row, name);
}
