#include "analyze/import/cime.h"

#include <math.h>

#include "analyze/import/cell_parse.h"
#include "proc/base/file.h"
#include "proc/base/text.h"

bool import_is_cime(const struct import_file *file)
{
    const char *name = text_basename(file->path), *sha = strcasestr(file->text, "sha:");
    return (sha && strcasestr(sha, "date:")) || text_after(name, "cpl-tput") ||
           text_after(name, "cpl-mem");
}

/* "sha:COMMIT date:DATE VALUE". Older baselines have only the value. */
static struct error *read_cime_line(struct import_file *file, char *line, const char *name,
                                    bool is_memory)
{
    char *last = line + strlen(line), *date = strcasestr(line, "date:"),
         *sha = strcasestr(line, "sha:");
    while (last > line && !strchr(" \t", last[-1]))
        last--;
    double value, started_s = NAN;
    struct cell_style style = {0};
    cell_learn_number(&style, last);
    TRY(cell_parse_number(&style, last, &value));
    bool is_bare_value = last == line, is_labelled = sha && date && date <= last;
    if (isnan(value) || value < 0 || !(is_bare_value || is_labelled))
        return error_format("'%s' is not sha:COMMIT date:DATE VALUE", line);
    *last = '\0';
    if (date)
        TRY(cell_parse_date(&style, text_trim(date + strlen("date:")), &started_s));
    json_t *summary = import_file_add_run(file, name, started_s);
    if (sha) {
        sha += strlen("sha:");
        sha += strspn(sha, " ");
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

struct error *import_cime(struct import_file *file)
{
    const char *base_name = text_basename(file->path);
    bool is_memory = strcasestr(base_name, "mem");
    if (!is_memory && !strcasestr(base_name, "tput"))
        return error_format(
            "its name must have 'tput' or 'mem' in it, to say which of CIME's baselines it is");
    /* CIME keeps each test's baselines in a folder named after the test. */
    AUTO_FREE char *whole = realpath(file->path, NULL),
                   *folder = file_directory(whole ? whole : file->path);
    size_t number = 0;
    for (char *rest = file->text, *line; (line = strsep(&rest, "\n"));) {
        number++;
        line[strcspn(line, "#")] = '\0';
        line = text_trim(line);
        if (*line)
            TRY(error_wrap(read_cime_line(file, line, text_basename(folder), is_memory), "line %zu",
                           number));
    }
    return NULL;
}
