/* import: history from CSV, zstash's results, CIME's baselines and GNU time's logs. */
#include "analyze/import/import.h"

#include <unistd.h>

#include "analyze/commands.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/convert.h"
#include "writer/store.h"

enum { USUAL_ROWS = 10 };

static void add_row(json_t *rows, const json_t *summary)
{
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

/* Stores all the runs that are new, or none. */
static struct error *store_runs(const char *store, const json_t *runs, json_t *rows)
{
    AUTO_TEXTS text_array made = {0};
    struct error *error = file_make_directories(store);
    for (size_t i = 0; !error && i < json_array_size(runs); i++) {
        json_t *summary = json_array_get(runs, i);
        AUTO_FREE char *path = store_path(store, json_text_at(summary, "id"));
        if (file_exists(path))
            continue;
        error = convert_journal(&(struct conversion){.journal = -1, .summary = summary}, path);
        if (error)
            break;
        *array_push(&made) = text_copy(path);
        add_row(rows, summary);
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
        TRY(import_read(request, *path, runs, answer));
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    TRY(store_runs(store, runs, table->rows));
    size_t added = json_array_size(table->rows);
    json_set_number(answer->document, "already_there", (double)(json_array_size(runs) - added));
    answer_paragraph(answer, "Imported %zu run%s; %zu already there.", added,
                     text_plural((double)added), json_array_size(runs) - added);
    return NULL;
}
