#include "analyze/page/live_table.h"

enum { MOST_ROWS = 300 };

json_t *live_section_add(struct page *page, const char *id, const char *heading,
                         struct answer *answer)
{
    /* The page shows the warnings once, at its top. */
    json_object_del(answer->document, "warnings");
    page_open_section(page, id, heading);
    buffer_add_text(&page->body, "<div class=\"whole-run\">");
    render_html(answer, &page->body);
    buffer_add_text(&page->body, "</div>");
    page_close_section(page);
    return json_list(json_section(page->data, "tables"), id);
}

/* As as_commands.js names it. */
static const char *kind_of(const struct answer_column *column)
{
    if (!render_aligns_right(column))
        return "text";
    switch (column->unit) {
    case UNIT_SECONDS:
        return "seconds";
    case UNIT_BYTES:
        return "bytes";
    case UNIT_PER_S:
        return "frequency";
    case UNIT_PERCENT:
        return "percent";
    case UNIT_SHARE:
        return "share";
    case UNIT_JOULES:
        return "joules";
    case UNIT_WATTS:
        return "watts";
    default:
        return "plain";
    }
}

static void describe(json_t *entry, const struct section *table, size_t rows)
{
    json_t *cells = json_list(entry, "rows");
    for (size_t i = 0; i < rows; i++)
        json_array_append_new(cells, json_array());
    json_list(entry, "columns");
    array_each (column, &table->columns) {
        if (!render_shows(table, column, rows))
            continue;
        json_array_append_new(json_list(entry, "columns"),
                              json_pack("{s:s,s:s,s:s}", "key", column->key, "heading",
                                        column->heading, "kind", kind_of(column)));
        for (size_t i = 0; i < rows; i++) {
            json_t *cell = json_object_get(json_array_get(table->rows, i), column->key);
            json_array_append(json_array_get(cells, i), cell ? cell : json_null());
        }
    }
}

void live_table_add(json_t *list, const char *name, const struct section *table,
                    const char *const keys[], struct live_table *out)
{
    *out = (struct live_table){0};
    while (keys[out->key_count])
        out->key_count++;
    size_t all = json_array_size(table->rows), rows = all < MOST_ROWS ? all : MOST_ROWS;
    if (!rows)
        return;
    json_t *entry = json_add_object(list);
    json_set_text(entry, "name", name);
    json_set_text(entry, "heading", table->label);
    json_set_number(entry, "shown", (double)render_row_count(table));
    describe(entry, table, rows);
    for (size_t i = 0; i < rows; i++) {
        AUTO_BUFFER struct buffer key = {0};
        for (size_t part = 0; part < out->key_count; part++)
            buffer_format(&key, "%s\n", json_text_at(json_array_get(table->rows, i), keys[part]));
        if (names_intern(&out->keys, key.data) == out->item_of_key.count)
            *array_push(&out->item_of_key) = (long)i;
    }
}

long live_table_item(const struct live_table *table, const char *const texts[])
{
    AUTO_BUFFER struct buffer key = {0};
    for (size_t part = 0; part < table->key_count; part++) {
        /* A row's texts were made valid in the same way. */
        AUTO_JSON json_t *text = json_from_text(texts[part]);
        buffer_format(&key, "%s\n", json_as_text(text));
    }
    size_t number;
    return names_find(&table->keys, buffer_text(&key), &number) ? table->item_of_key.items[number]
                                                                : OTHER_ITEMS;
}

void live_table_deinit(struct live_table *table)
{
    names_deinit(&table->keys);
    array_free(&table->item_of_key);
}
