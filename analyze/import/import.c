#include "analyze/import/import.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "analyze/import/decode.h"
#include "analyze/import/formats.h"
#include "proc/base/map.h"
#include "proc/base/text.h"

/* Stored runs have ids made from this, so any change would import them all again. */
static uint64_t hash_of_contents(const json_t *summary)
{
    static const char *const members[] = {"name",        "host",    "commit", "started", "tags",
                                          "exit_status", "command", "failed", "timers"};
    AUTO_JSON json_t *said = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set(said, members[i], json_object_get(summary, members[i]));
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(summary, "metrics"), name, value)
        if (!json_is_null(value))
            json_object_set(json_section(said, "metrics"), name, value);
    AUTO_FREE char *text = json_dumps(said, JSON_SORT_KEYS | JSON_REAL_PRECISION(12));
    return hash_bytes(text, strlen(text));
}

/* A run's id comes from what it says, so the same row is the same run in any copy of the file. Rows
 * that say the same thing are told apart by how many came before. */
static void identify(const struct import_file *file, size_t first)
{
    struct stat status = {0};
    stat(file->path, &status);
    struct map repeats = {0};
    for (size_t i = first; i < json_array_size(file->runs); i++) {
        json_t *summary = json_array_get(file->runs, i);
        const json_t *former = json_object_get(summary, IMPORT_FORMER_READING);
        uint64_t contents = hash_of_contents(former ? former : summary);
        json_object_del(summary, IMPORT_FORMER_READING);
        uint64_t occurrence = map_number(&repeats, contents) + 1;
        map_set_number(&repeats, contents, occurrence);
        const uint64_t key[] = {contents, occurrence};
        json_set_text(summary, "id",
                      short_text_format("%016" PRIx64, hash_bytes(key, sizeof key)).text);
        json_set_text(summary, "imported_from", text_basename(file->path));
        if (!*json_text_at(summary, "started"))
            summary_set_started(summary, (double)status.st_mtime);
        /* Rows of one moment keep the file's order. */
        json_set_number(summary, "started_unix_us",
                        json_number_at(summary, "started_unix_us") + (double)(i - first));
    }
    map_deinit(&repeats);
}

/* Text that has been through a web page or a mail has no-break spaces. */
static char *with_plain_spaces(const char *text)
{
    struct buffer plain = {0};
    for (const char *found; (found = strstr(text, NO_BREAK_SPACE));
         text = found + strlen(NO_BREAK_SPACE)) {
        buffer_append(&plain, text, (size_t)(found - text));
        buffer_add_char(&plain, ' ');
    }
    buffer_add_text(&plain, text);
    return buffer_take(&plain);
}

struct error *import_read(const struct request *request, const char *path, json_t *runs,
                          struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error *error = decode_file(path, request->encoding, &text);
    if (error)
        return error->code == ENOEXEC ? import_formats_refusal(error) : error;
    AUTO_FREE char *plain = with_plain_spaces(text.data);
    struct import_file file = {request, path, plain, runs, answer};
    const struct import_format *format = import_format_of(&file);
    if (format->keeps_spaces)
        file.text = text.data;
    size_t first = json_array_size(runs);
    error = format->read(&file);
    if (!error && json_array_size(runs) == first)
        error = error_format("it has no rows%s", file.left_out ? " of runs that have ended" : "");
    if (error && file.is_unknown)
        error = import_formats_refusal(error);
    if (!error)
        identify(&file, first);
    if (file.totals)
        answer_warn(answer, "totals", "%s: left out %zu row%s named Total, Sum, Mean or Average",
                    path, file.totals, text_plural((double)file.totals));
    return error_wrap(error, "%s", path);
}
