#include "analyze/import/cime.h"

#include <math.h>

#include "analyze/import/cell_parse.h"
#include "proc/base/text.h"

/* Whether some line starts as a baseline's does. */
static bool has_stamp(const char *text)
{
    for (const char *sha = text; (sha = strcasestr(sha, "sha:")); sha++) {
        const char *start = sha, *after = sha + strlen("sha:");
        while (start > text && strchr("# \t.0123456789", start[-1]))
            start--;
        after += strspn(after, " ");
        after += strcspn(after, " \t\n");
        if ((start == text || start[-1] == '\n') &&
            strncasecmp(after + strspn(after, " \t"), "date:", strlen("date:")) == 0)
            return true;
    }
    return false;
}

bool import_is_cime(const struct import_file *file)
{
    const char *name = text_basename(file->path);
    return has_stamp(file->text) || text_after(name, "cpl-tput") || text_after(name, "cpl-mem");
}

/* "sha:COMMIT date:DATE VALUE". The oldest baselines have only the value. */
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
    bool is_bare_value = last == line, is_labelled = sha == line && date && date <= last;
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
    /* As release 1 stored it, which its id stands for. cime_join takes it from here. */
    json_object_set_new(summary, CIME_LINE, json_true());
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

/* In November 2023 the commit and date were a comment above the value, which had no newline; so
 * a later line may be joined to it. `stamp` holds such a comment until its value comes. */
static struct error *read_pieces(struct import_file *file, char *line, struct buffer *stamp,
                                 const char *name, bool is_memory)
{
    line = text_trim(line);
    size_t length = strspn(line, "0123456789.");
    if (length && strncasecmp(line + length, "sha:", strlen("sha:")) == 0) {
        AUTO_FREE char *value = text_slice(line, length);
        TRY(read_pieces(file, value, stamp, name, is_memory));
        line += length;
    }
    char *comment = line;
    line = text_trim(strsep(&comment, "#"));
    if (*line) {
        bool is_stamped = stamp->length && !strcasestr(line, "sha:");
        AUTO_FREE char *whole =
            is_stamped ? text_format("%s %s", stamp->data, line) : text_copy(line);
        buffer_truncate(stamp, 0);
        TRY(read_cime_line(file, whole, name, is_memory));
    }
    if (comment && has_stamp(comment)) {
        buffer_truncate(stamp, 0);
        buffer_add_text(stamp, text_trim(strcasestr(comment, "sha:")));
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
    AUTO_FREE char *name = import_file_folder(file);
    AUTO_BUFFER struct buffer stamp = {0};
    size_t number = 1;
    for (char *rest = file->text, *line; (line = strsep(&rest, "\n")); number++)
        TRY(error_wrap(read_pieces(file, line, &stamp, name, is_memory), "line %zu", number));
    return NULL;
}
