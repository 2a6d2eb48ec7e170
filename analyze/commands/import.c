/* import: history from tables and from other tools' records. */
#include "analyze/import/import.h"

#include <math.h>
#include <unistd.h>

#include "analyze/commands.h"
#include "analyze/import/cime_join.h"
#include "proc/base/file.h"
#include "proc/base/text.h"
#include "writer/convert.h"
#include "writer/store.h"

enum { USUAL_ROWS = 10, OWN_METRICS_SHOWN = 3 };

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

/* Stores all the runs that are new, or none. A run that only gained a metric keeps it. */
static struct error *store_runs(const char *store, const json_t *runs, json_t *rows)
{
    AUTO_TEXTS text_array made = {0};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < json_array_size(runs); i++) {
        json_t *summary = json_array_get(runs, i);
        AUTO_FREE char *path = store_path(store, json_text_at(summary, "id"));
        bool replaces = json_object_del(summary, IMPORT_REPLACES) == 0;
        if (!replaces && file_exists(path))
            continue;
        error = convert_journal(&(struct conversion){.journal = -1, .summary = summary}, path);
        if (error)
            break;
        if (!replaces)
            *array_push(&made) = text_copy(path);
        add_row(rows, summary);
    }
    for (size_t i = 0; error && i < made.count; i++)
        unlink(made.items[i]);
    return error;
}

static bool has_column(const struct section *table, const char *key)
{
    array_each (column, &table->columns)
        if (text_equal(column->key, key))
            return true;
    return false;
}

/* So that the user sees which columns were taken for metrics. */
static void show_own_metrics(const json_t *runs, struct section *table, struct answer *answer)
{
    size_t i, most = table->columns.count + OWN_METRICS_SHOWN;
    const json_t *summary, *value;
    const char *name;
    json_array_foreach (runs, i, summary) {
        json_object_foreach (json_object_get(summary, "metrics"), name, value) {
            if (table->columns.count == most)
                return;
            const char *key = names_keep(&answer->texts, name);
            if (metric_find(key) < 0 && !has_column(table, key))
                *array_push(&table->columns) = (struct answer_column){key, key};
        }
    }
}

static struct error *check_declared(const struct request *request, const json_t *runs)
{
    AUTO_TEXTS text_array settings = {0};
    array_each (list, &request->metrics)
        text_split(*list, ',', &settings);
    array_each (setting, &settings) {
        char *better = *setting;
        const char *name = strsep(&better, ":");
        size_t i = 0;
        while (i < json_array_size(runs) &&
               isnan(summary_number(json_array_get(runs, i), "metrics", name)))
            i++;
        if (better && !text_in_list(better, "higher lower"))
            return error_format("--metric: write %s:higher or %s:lower", name, name);
        if (i == json_array_size(runs))
            return error_format("--metric: these files give no metric '%s' (names are in lower "
                                "case, with _ for a space)",
                                name);
    }
    return NULL;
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
        {"largest_process_bytes", "LARGEST PROCESS", CELL_NUMBER, UNIT_BYTES},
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
    TRY(check_declared(request, runs));
    TRY(file_make_directories(store));
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    TRY(cime_join(&catalog, runs, answer));
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    show_own_metrics(runs, table, answer);
    table->shown = request_top(request, USUAL_ROWS);
    TRY(store_runs(store, runs, table->rows));
    size_t added = json_array_size(table->rows);
    json_set_number(answer->document, "already_there", (double)(json_array_size(runs) - added));
    answer_paragraph(answer, "Imported %zu run%s; %zu already there.", added,
                     text_plural((double)added), json_array_size(runs) - added);
    return NULL;
}
