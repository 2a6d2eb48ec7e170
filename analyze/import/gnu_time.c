#include "analyze/import/gnu_time.h"

#include <math.h>

#include "proc/base/text.h"
#include "writer/parse/role.h"

#define COMMAND_LABEL "Command being timed:"
#define SIGNAL_LABEL "Command terminated by signal "

bool import_is_gnu_time(const struct import_file *file)
{
    return strcasestr(file->text, COMMAND_LABEL);
}

/* h:mm:ss or m:ss.hh */
static bool parse_clock(char *text, double *seconds)
{
    *seconds = 0;
    for (char *piece; (piece = strsep(&text, ":"));) {
        double part;
        if (!parse_number(piece, &part) || part < 0)
            return false;
        *seconds = 60 * *seconds + part;
    }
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
        char *text = strstr(line, ": ");
        if (!text || strncasecmp(line, fields[i].start, strlen(fields[i].start)) != 0)
            continue;
        char *decimal_comma = strchr(text, ',');
        if (decimal_comma)
            *decimal_comma = '.';
        double value;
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

static json_t *start_timed_run(struct import_file *file, char *command)
{
    AUTO_TEXTS text_array words = {0};
    command += strspn(command, " \t\"");
    if (text_ends_with(command, "\""))
        command[strlen(command) - 1] = '\0';
    text_split(command, ' ', &words);
    AUTO_FREE char *role = role_of_command(&words, "unnamed");
    return import_file_add_run(file, role, import_file_date_in_name(file));
}

struct error *import_gnu_time(struct import_file *file)
{
    json_t *summary = NULL;
    size_t number = 0, began = 0;
    double signal = NAN;
    for (char *rest = file->text, *line, *found; (line = strsep(&rest, "\n"));) {
        number++;
        line = text_trim(line);
        if ((found = strstr(line, SIGNAL_LABEL)))
            signal = strtod(found + strlen(SIGNAL_LABEL), NULL);
        if ((found = strcasestr(line, COMMAND_LABEL))) {
            if (summary)
                break;
            summary = start_timed_run(file, found + strlen(COMMAND_LABEL));
            json_set_number(summary, "signal", signal);
            signal = NAN;
            began = number;
        } else if (summary) {
            TRY(error_wrap(read_time_field(summary, line), "line %zu", number));
            bool record_is_whole = !isnan(json_number_at(summary, "exit_status"));
            if (record_is_whole)
                summary = NULL;
        }
    }
    if (summary)
        return error_format("line %zu: this record of time -v is cut short before its exit status",
                            began);
    return NULL;
}
