#include "analyze/import/import_file.h"

#include <math.h>

#include "analyze/dates.h"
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

double import_file_date_in_name(const struct import_file *file)
{
    const size_t shortest = strlen("20260414"), longest = strlen("2026-04-14_02:10:44");
    for (const char *c = text_basename(file->path); *c; c++) {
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
