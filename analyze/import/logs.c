/* CIME's baseline logs, and the text of GNU time -v. */
#include <math.h>

#include "analyze/import/import.h"
#include "analyze/import/spelling.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/parse/role.h"

bool import_is_cime(const struct source *source)
{
    const char *name = text_basename(source->path), *sha = strcasestr(source->text, "sha:");
    return (sha && strcasestr(sha, "date:")) || text_after(name, "cpl-tput") ||
           text_after(name, "cpl-mem");
}

/* "sha:COMMIT date:DATE VALUE". Older baselines have only the value. */
static struct error *read_cime_line(struct source *source, char *line, const char *name,
                                    bool is_memory)
{
    char *last = line + strlen(line), *date = strcasestr(line, "date:"),
         *sha = strcasestr(line, "sha:");
    while (last > line && !strchr(" \t", last[-1]))
        last--;
    double value, started_s = NAN;
    struct spelling spelling = {0};
    spelling_learn_number(&spelling, last);
    TRY(spelling_number(&spelling, last, &value));
    if (!(value >= 0) || (last > line && (!sha || !date || date > last)))
        return error_format("'%s' is not sha:COMMIT date:DATE VALUE", line);
    *last = '\0';
    if (date)
        TRY(spelling_date(&spelling, text_trim(date + strlen("date:")), &started_s));
    json_t *summary = source_add_run(source, name, started_s);
    if (sha) {
        sha += strlen("sha:") + strspn(sha + strlen("sha:"), " ");
        sha[strcspn(sha, " \t")] = '\0';
        json_set_text(summary, "commit", sha);
    }
    /* Each file is a history of its own, with none of the other's values. */
    json_set_text(json_section(summary, "tags"), "baseline", is_memory ? "memory" : "throughput");
    json_array_append_new(json_list(summary, "parameters"), json_string("baseline"));
    if (is_memory) {
        summary_set_metric(summary, METRIC_PEAK_MEMORY, value * MIB);
    } else {
        json_set_number(json_section(summary, "metrics"), "throughput", value);
        json_set_text(json_section(summary, "better"), "throughput", "higher");
    }
    return NULL;
}

struct error *import_cime(struct source *source)
{
    const char *file = text_basename(source->path);
    bool is_memory = strcasestr(file, "mem");
    if (!is_memory && !strcasestr(file, "tput"))
        return error_format(
            "its name must have 'tput' or 'mem' in it, to say which of CIME's baselines it is");
    /* CIME keeps each test's baselines in a folder named after the test. */
    AUTO_FREE char *whole = realpath(source->path, NULL),
                   *folder = file_directory(whole ? whole : source->path);
    size_t number = 0;
    for (char *rest = source->text, *line; (line = strsep(&rest, "\n"));) {
        number++;
        line[strcspn(line, "#")] = '\0';
        if (*(line = text_trim(line)))
            TRY(error_wrap(read_cime_line(source, line, text_basename(folder), is_memory),
                           "line %zu", number));
    }
    return NULL;
}

/* h:mm:ss or m:ss.hh */
static bool parse_clock(char *text, double *seconds)
{
    double part;
    *seconds = 0;
    for (char *piece; (piece = strsep(&text, ":")); *seconds = 60 * *seconds + part)
        if (!parse_number(piece, &part) || part < 0)
            return false;
    return true;
}

static struct error *read_time_field(json_t *summary, char *line)
{
    static const struct {
        const char *start;
        int metric;
        double scale;
    } fields[] = {
        {"User time", METRIC_USER, 1},
        {"System time", METRIC_SYSTEM, 1},
        {"Elapsed (wall clock)", METRIC_WALL, 1},
        /* That is one process's, and not the peak of the tree. */
        {"Maximum resident set size", METRIC_LARGEST_PROCESS, KIB},
        {"Major (", METRIC_MAJOR_FAULTS, 1},
        {"Minor (", METRIC_MINOR_FAULTS, 1},
        {"Voluntary context", METRIC_VOLUNTARY_SWITCHES, 1},
        {"Involuntary context", METRIC_INVOLUNTARY_SWITCHES, 1},
        {"File system inputs", METRIC_STORAGE_READ, 512},
        {"File system outputs", METRIC_STORAGE_WRITE, 512},
        {"Exit status", -1, 1},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        char *text = strncasecmp(line, fields[i].start, strlen(fields[i].start)) == 0
                         ? strstr(line, ": ")
                         : NULL;
        double value;
        if (!text)
            continue;
        if (strchr(text, ','))
            *strchr(text, ',') = '.';
        if (!parse_clock(text_trim(text + 1), &value) ||
            (fields[i].scale != 1 && value != floor(value)))
            return error_format("'%s' has no number that GNU time would print", fields[i].start);
        if (fields[i].metric >= 0)
            summary_set_metric(summary, fields[i].metric, value * fields[i].scale);
        else
            json_set_number(summary, "exit_status", value);
    }
    summary_set_metric(summary, METRIC_CPU,
                       summary_metric(summary, METRIC_USER) +
                           summary_metric(summary, METRIC_SYSTEM));
    return NULL;
}

static json_t *start_timed_run(struct source *source, char *command)
{
    AUTO_TEXTS text_array words = {0};
    command += strspn(command, " \t\"");
    if (text_ends_with(command, "\""))
        command[strlen(command) - 1] = '\0';
    text_split(command, ' ', &words);
    AUTO_FREE char *role = role_of_command(&words, "unnamed");
    return source_add_run(source, role, source_date_in_name(source));
}

struct error *import_gnu_time(struct source *source)
{
    json_t *summary = NULL;
    size_t number = 0, began = 0;
    double signal = NAN;
    for (char *rest = source->text, *line, *found; (line = strsep(&rest, "\n"));) {
        number++;
        line = text_trim(line);
        if ((found = strstr(line, "Command terminated by signal ")))
            signal = strtod(found + strlen("Command terminated by signal "), NULL);
        if ((found = strcasestr(line, "Command being timed:"))) {
            if (summary)
                break;
            summary = start_timed_run(source, found + strlen("Command being timed:"));
            json_set_number(summary, "signal", signal);
            signal = NAN;
            began = number;
        } else if (summary) {
            TRY(error_wrap(read_time_field(summary, line), "line %zu", number));
            summary = isnan(json_number_at(summary, "exit_status")) ? summary : NULL;
        }
    }
    return summary
               ? error_format(
                     "line %zu: this record of time -v is cut short before its exit status", began)
               : NULL;
}
