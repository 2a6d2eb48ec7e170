/* import: history from CSV, zstash's results, CIME's baselines and GNU time's logs. */
#include "analyze/import/import.h"

#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/commands.h"
#include "analyze/dates.h"
#include "proc/base/clock.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/recording.h"
#include "writer/store.h"

enum { FILE_LIMIT_BYTES = 64 << 20, USUAL_ROWS = 10 };

json_t *source_add_run(struct source *source, const char *name, double started_s)
{
    json_t *summary = summary_create("", source->request->name ? source->request->name : name);
    json_object_set_new(summary, "complete", json_true());
    json_set_text(summary, "host", source->request->host);
    if (!isnan(started_s))
        summary_set_started(summary, started_s);
    json_array_append_new(source->runs, summary);
    return summary;
}

double source_date_in_name(const struct source *source)
{
    double unix_s;
    for (const char *c = text_basename(source->path); *c; c++) {
        /* The longest reading first, so that a time is not lost. */
        for (size_t length = text_after(c, "20") ? strnlen(c, 19) : 0; length >= 8; length--) {
            AUTO_FREE char *part = text_slice(c, length);
            if (length != 11 && length != 13 + (c[4] != '-') && date_parse_iso_utc(part, &unix_s))
                return unix_s;
        }
    }
    return NAN;
}

static bool convert(const struct buffer *raw, const char *encoding, struct buffer *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *from = raw->data, *to = buffer_reserve(out, 3 * raw->length);
    size_t left = raw->length, room = 3 * raw->length;
    bool whole = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    buffer_truncate(out, whole ? (size_t)(to - out->data) : 0);
    return whole;
}

/* Excel saves UTF-16 with a byte-order mark, or the Windows code page with none. */
static struct error *read_text(const char *path, struct buffer *out)
{
    AUTO_BUFFER struct buffer raw = {0}, text = {0};
    TRY(file_read(path, FILE_LIMIT_BYTES, &raw));
    bool wide =
        text_after(buffer_text(&raw), "\xff\xfe") || text_after(buffer_text(&raw), "\xfe\xff");
    if (!(wide ? convert(&raw, "UTF-16", &text)
               : convert(&raw, "UTF-8", &text) || convert(&raw, "CP1252", &text)) ||
        strlen(buffer_text(&text)) != text.length)
        return error_format("%s is not text; save it as CSV", path);
    for (const char *c = buffer_text(&text) + (text_after(buffer_text(&text), "\ufeff") ? 3 : 0);
         *c; c++)
        if (*c != '\r' || c[1] != '\n')
            buffer_add_char(out, (char)(*c == '\r' ? '\n' : *c));
    buffer_add_char(out, '\n');
    return NULL;
}

/* A run's id comes from what it says, so the same row is the same run in any copy of the file. Rows
 * that say the same thing are told apart by how many came before. */
static void identify(const struct source *source, size_t first)
{
    struct stat status = {0};
    stat(source->path, &status);
    struct map repeats = {0};
    for (size_t i = first; i < json_array_size(source->runs); i++) {
        json_t *summary = json_array_get(source->runs, i);
        AUTO_JSON json_t *said = json_object(), *metrics = json_object();
        static const char *const members[] = {"name", "host",        "commit",  "started",
                                              "tags", "exit_status", "command", "failed"};
        for (size_t k = 0; k < COUNT_OF(members); k++)
            json_object_set(said, members[k], json_object_get(summary, members[k]));
        const char *name;
        json_t *value;
        json_object_foreach (json_object_get(summary, "metrics"), name, value)
            if (!json_is_null(value))
                json_object_set(json_section(said, "metrics"), name, value);
        AUTO_FREE char *text = json_dumps(said, JSON_SORT_KEYS | JSON_REAL_PRECISION(12));
        uint64_t key[2] = {hash_bytes(text, strlen(text))};
        map_set_number(&repeats, key[0], key[1] = map_number(&repeats, key[0]) + 1);
        json_set_text(summary, "id",
                      short_text_format("%016" PRIx64, hash_bytes(key, sizeof key)).text);
        json_set_text(summary, "imported_from", text_basename(source->path));
        if (!*json_text_at(summary, "started"))
            summary_set_started(summary, (double)status.st_mtime);
        /* Rows of one moment keep the file's order. */
        json_set_number(summary, "started_unix_us",
                        json_number_at(summary, "started_unix_us") + (double)(i - first));
    }
    map_deinit(&repeats);
}

static struct error *read_runs(const struct request *request, const char *path, json_t *runs,
                               struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(read_text(path, &text));
    struct source source = {request, path, text.data, runs};
    size_t first = json_array_size(runs);
    struct error *error = strcasestr(text.data, "Command being timed:") ? import_gnu_time(&source)
                          : import_is_cime(&source)                     ? import_cime(&source)
                                                                        : import_table(&source);
    if (!error && json_array_size(runs) == first)
        error = error_format("it has no rows");
    if (!error)
        identify(&source, first);
    if (source.totals)
        answer_warn(answer, "totals", "%s: left out %zu row%s named Total, Sum, Mean or Average",
                    path, source.totals, text_plural((double)source.totals));
    return error_wrap(error, "%s", path);
}

static struct error *store_runs(const char *store, const json_t *runs, json_t *rows)
{
    AUTO_TEXTS text_array made = {0};
    struct error *error = file_make_directories(store);
    for (size_t i = 0; !error && i < json_array_size(runs); i++) {
        const json_t *summary = json_array_get(runs, i);
        AUTO_FREE char *path = store_path(store, json_text_at(summary, "id"));
        if (file_exists(path) || (error = recording_publish(-1, summary, path)))
            continue;
        *array_push(&made) = text_copy(path);
        json_t *row = json_add_object(rows);
        static const char *const members[] = {"id", "name", "started", "host", "commit", "tags"};
        for (size_t k = 0; k < COUNT_OF(members); k++)
            json_object_set(row, members[k], json_object_get(summary, members[k]));
        const char *name;
        json_t *value;
        json_object_foreach (json_object_get(summary, "metrics"), name, value)
            if (!json_is_null(value) && !json_object_get(row, name))
                json_object_set(row, name, value);
    }
    for (size_t i = 0; error && i < made.count; i++)
        unlink(made.items[i]);
    return error;
}

struct error *ask_import(const struct request *request, struct answer *answer)
{
    static const struct answer_column columns[] = {
        {"id", "ID", CELL_ID},
        {"started", "STARTED", CELL_DATE},
        {"name", "NAME", CELL_TEXT},
        {"wall_s", "WALL", CELL_NUMBER, UNIT_SECONDS},
        {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
        {"peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
        {"throughput", "THROUGHPUT"},
        {"host"},
        {"commit"},
        {"tags"}};
    AUTO_JSON json_t *runs = json_array();
    AUTO_FREE char *store = store_directory(request->store);
    if (!store)
        return error_format("there is no store, since HOME is not set; give --store");
    array_each (path, &request->operands)
        TRY(read_runs(request, *path, runs, answer));
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    TRY(store_runs(store, runs, table->rows));
    size_t added = json_array_size(table->rows);
    json_set_number(answer->document, "already_there", (double)(json_array_size(runs) - added));
    answer_paragraph(answer, "Imported %zu run%s; %zu already there.", added,
                     text_plural((double)added), json_array_size(runs) - added);
    return NULL;
}
