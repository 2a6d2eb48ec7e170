/* list: the runs in the store, latest first. */
#include "analyze/commands.h"
#include "analyze/store/metric_names.h"
#include "analyze/store/select.h"
#include "proc/base/clock.h"
#include "proc/base/text.h"

enum { USUAL_ROWS = 20 };

static const struct answer_column columns[] = {
    {"id", "ID", CELL_ID},
    {"started", "STARTED", CELL_DATE},
    {"name", "NAME", CELL_TEXT},
    {"wall_s", "WALL", CELL_NUMBER, UNIT_SECONDS},
    {"cpu_s", "CPU", CELL_NUMBER, UNIT_SECONDS},
    {"peak_memory_bytes", "MEMORY", CELL_NUMBER, UNIT_BYTES},
    {"status", "STATUS", CELL_WORD},
    {"host"},
    {"commit"},
    {"complete"},
    {"failed"},
    {"tags"},
    {"path"},
};

static void add_row(json_t *rows, const struct entry *entry, const text_array *metrics)
{
    json_t *row = json_add_object(rows);
    json_set_text(row, "id", entry->id);
    json_set_text(row, "name", entry->name);
    json_set_text(row, "started", clock_iso(entry->started_s).text);
    json_set_text(row, "host", *entry->host ? entry->host : NULL);
    json_set_text(row, "commit", *entry->commit ? entry->commit : NULL);
    static const enum metric main_metrics[] = {METRIC_WALL, METRIC_CPU, METRIC_PEAK_MEMORY};
    for (size_t i = 0; i < COUNT_OF(main_metrics); i++)
        json_set_number(row, metric_table[main_metrics[i]].name, entry->metrics[main_metrics[i]]);
    array_each (own, &entry->own_metrics)
        if (!json_object_get(row, own->name))
            json_set_number(row, own->name, own->value);
    bool is_ok = !entry->failed && entry->complete && !strstr(entry->outcome_word, OUT_OF_MEMORY);
    json_set_text(row, "status", is_ok ? "ok" : entry->outcome_word);
    json_object_set_new(row, "complete", json_boolean(entry->complete));
    json_object_set_new(row, "failed", json_boolean(entry->failed));
    json_t *tags = json_section(row, "tags");
    for (size_t i = 0; i + 1 < entry->tags.count; i += 2)
        json_set_text(tags, entry->tags.items[i], entry->tags.items[i + 1]);
    json_set_text(row, "path", entry->path);
    array_each (metric, metrics)
        if (!json_object_get(row, *metric))
            json_set_number(row, *metric, entry_metric(entry, *metric));
}

static void add_column(struct answer *answer, const char *metric)
{
    array_each (column, &answer->main->columns)
        if (text_equal(column->key, metric))
            return;
    const char *kept = names_keep(&answer->texts, metric);
    *array_push(&answer->main->columns) =
        (struct answer_column){kept, kept, CELL_NUMBER, metric_unit(metric)};
}

struct error *ask_list(const struct request *request, struct answer *answer)
{
    AUTO_CATALOG struct catalog catalog = catalog_for(request);
    AUTO_ENTRIES entry_list runs = {0};
    AUTO_TEXTS text_array metrics = {0};
    TRY(select_runs(&catalog, request_operand(request, 0, NULL), &runs));
    struct section *table = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    table->shown = request_top(request, USUAL_ROWS);
    if (request->metrics.count && runs.count)
        TRY(metric_names_choose(&runs, request, NULL, &metrics));
    array_each (metric, &metrics)
        add_column(answer, *metric);
    for (size_t i = runs.count; i-- > 0;) {
        /* Text only counts the rows that it does not show. */
        if (request->format == FORMAT_TEXT && table->shown &&
            json_array_size(table->rows) >= table->shown)
            json_array_append_new(table->rows, json_null());
        else
            add_row(table->rows, runs.items[i], &metrics);
    }
    if (!runs.count)
        answer_paragraph(answer,
                         catalog.entries.count ? "No run in %s matches." : "No runs in %s yet.",
                         catalog.directory);
    catalog_warn(&catalog, answer);
    return NULL;
}
