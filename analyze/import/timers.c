#include "analyze/import/timers.h"

#include <math.h>
#include <time.h>

#include "analyze/import/cell_parse.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/parse/timers.h"

bool import_is_timing_profile(const struct import_file *file)
{
    return timing_profile_recognise(file->text);
}

bool import_is_gptl(const struct import_file *file)
{
    return gptl_recognise(file->text);
}

/* CIME ends a file's name with the time at which the run began, as .YYMMDD-HHMMSS. */
static double start_in_name(const struct import_file *file)
{
    for (const char *dot = text_basename(file->path); (dot = strchr(dot, '.')); dot++) {
        struct tm parts = {0};
        if (strptime(dot, ".%y%m%d-%H%M%S", &parts) == dot + strnlen(dot, strlen(".YYMMDD-HHMMSS")))
            return (double)timegm(&parts);
    }
    return import_file_date_in_name(file);
}

/* CIME keeps the files in CASE/timing. */
static char *case_folder(const struct import_file *file)
{
    AUTO_FREE char *whole = realpath(file->path, NULL),
                   *folder = file_directory(whole ? whole : file->path),
                   *parent = file_directory(folder);
    return text_copy(text_basename(text_equal(text_basename(folder), "timing") ? parent : folder));
}

static json_t *add_run(struct import_file *file, const struct timer_file *read, double started_s)
{
    AUTO_FREE char *folder = case_folder(file);
    json_t *summary =
        import_file_add_run(file, read->case_name ? read->case_name : folder, started_s);
    array_each (timer, &read->timers)
        json_array_append_new(json_list(summary, "timers"),
                              timer_to_json(timer->label, &timer->figures));
    return summary;
}

struct error *import_timing_profile(struct import_file *file)
{
    AUTO_TIMER_FILE struct timer_file read;
    TRY(timing_profile_parse(file->text, &read));
    double started_s = start_in_name(file);
    if (read.date)
        TRY(error_wrap(cell_parse_date(&(struct cell_style){0}, read.date, &started_s),
                       "Curr Date"));
    json_t *summary = add_run(file, &read, started_s);
    import_run_host(file, summary, read.machine ? read.machine : "");
    if (!isnan(read.throughput)) {
        json_set_number(json_section(summary, "metrics"), THROUGHPUT, read.throughput);
        json_set_text(json_section(summary, "better"), THROUGHPUT, "higher");
    }
    return NULL;
}

struct error *import_gptl(struct import_file *file)
{
    AUTO_TIMER_FILE struct timer_file read;
    TRY(gptl_parse(file->text, &read));
    json_t *summary = add_run(file, &read, start_in_name(file));
    /* The profile of the same run has other timers, so the two must not pass for repeats. */
    import_run_parameter(summary, "timers", "gptl");
    if (read.unstopped)
        import_file_warn(file, "timers-dropped", "left out timers that had not stopped (%zu)",
                         read.unstopped);
    return NULL;
}
