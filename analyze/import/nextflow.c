#include "analyze/import/nextflow.h"

#include <math.h>

#include "analyze/import/quantity.h"
#include "analyze/import/sheet.h"
#include "proc/base/text.h"

static bool has_marks(const struct sheet *sheet)
{
    return sheet_count(sheet, "taskid nativeid realtime %cpu peakrss peakvmem rchar wchar") >= 2 ||
           sheet_count(sheet, "taskid hash submit duration exit") >= 4;
}

bool import_is_nextflow(const struct import_file *file)
{
    return sheet_recognise(file, has_marks);
}

/* A task is called "PROCESS (TAG)". With no tag it has its place in the queue, which is no
 * parameter, since it changes from one run of the pipeline to the next. */
static json_t *add_task(struct sheet *sheet, double started_s)
{
    AUTO_FREE char *name = text_copy(sheet_cell(sheet, "name process"));
    const char *tag = sheet_cell(sheet, "tag");
    char *open = strstr(name, " (");
    if (open && text_ends_with(name, ")")) {
        name[strlen(name) - 1] = '\0';
        *open = '\0';
        open += strlen(" (");
        if (!*tag && open[strspn(open, "0123456789")])
            tag = open;
    }
    json_t *summary = import_file_add_run(sheet->file, name, started_s);
    import_run_parameter(summary, "task", tag);
    import_run_parameter(summary, "cores", sheet_whole(sheet, "cpus").text);
    import_run_tag(summary, "hash", sheet_cell(sheet, "hash"));
    import_run_tag(summary, "native_id", sheet_whole(sheet, "nativeid").text);
    return summary;
}

static struct error *read_cpu(const struct sheet *sheet, json_t *summary)
{
    const char *cell = sheet_cell(sheet, "%cpu"),
               *unit = quantity_unit(sheet_cell(sheet, "realtime"));
    double percent;
    TRY(sheet_quantity(sheet, "%cpu", UNIT_PERCENT, 1, &percent));
    bool is_raw = !unit || !*unit;
    if (percent > 0 && !is_raw && !strchr(cell, '%'))
        return error_format("column %%cpu: '%s' has lost its %%, so it may be a share or a "
                            "percentage; import Nextflow's own file",
                            cell);
    /* It is 0 for a task that ended before it was looked at. */
    if (percent > 0)
        summary_set_metric(summary, METRIC_CPU,
                           percent / 100 * summary_metric(summary, METRIC_WALL));
    return NULL;
}

static struct error *read_row(struct sheet *sheet, void *unfinished)
{
    static const struct sheet_metric metrics[] = {
        {"realtime", METRIC_WALL, 1e-3},           {"peakrss", METRIC_PEAK_RSS_SUM, 1},
        {"rchar", METRIC_SYSCALL_READ, 1},         {"wchar", METRIC_SYSCALL_WRITE, 1},
        {"readbytes", METRIC_STORAGE_READ, 1},     {"writebytes", METRIC_STORAGE_WRITE, 1},
        {"volctxt", METRIC_VOLUNTARY_SWITCHES, 1}, {"invctxt", METRIC_INVOLUNTARY_SWITCHES, 1},
    };
    const char *status = sheet_cell(sheet, "status");
    if (!sheet_count(sheet, "realtime"))
        return error_format("this trace has no realtime, and its duration includes the wait in "
                            "the queue; add realtime to trace.fields");
    if (!*sheet_cell(sheet, "name process") && !sheet->file->request->name)
        return error_format("this task has no name; add name to trace.fields, or give --name");
    if (import_word_is(status, "new submitted running")) {
        ++*(size_t *)unfinished;
        return NULL;
    }
    double started_s, exit_status;
    TRY(sheet_date(sheet, *sheet_cell(sheet, "start") ? "start" : "submit", &started_s));
    TRY(sheet_quantity(sheet, "exit", UNIT_NONE, 1, &exit_status));
    /* A spreadsheet drops the milliseconds. */
    json_t *summary = add_task(sheet, floor(started_s));
    json_set_number(summary, "exit_status", exit_status == INT32_MAX ? NAN : exit_status);
    /* A cached task repeats the row of the run that did the work, and so gets that run's id. */
    if (*status && !import_word_is(status, "completed cached"))
        json_object_set_new(summary, "failed", json_true());
    TRY(sheet_metrics(sheet, metrics, COUNT_OF(metrics), summary));
    return read_cpu(sheet, summary);
}

struct error *import_nextflow(struct import_file *file)
{
    size_t unfinished = 0;
    TRY(sheet_read(file, has_marks, read_row, &unfinished));
    import_file_left_out(file, unfinished, "that had not ended");
    return NULL;
}
