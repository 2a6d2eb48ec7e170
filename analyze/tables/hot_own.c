#include "analyze/tables/hot_own.h"

#include "analyze/tables/hot_table.h"
#include "proc/base/style.h"
#include "proc/base/text.h"
#include "writer/reduce/own_places.h"
#include "writer/summary/describe_hot.h"

enum { DRAWN_FUNCTIONS = 3, DRAWN_LINES = 4 };
#define NOTABLE_SHARE 0.05

static uint64_t row_key(const json_t *row, enum ranking_key key)
{
    AUTO_FREE char *text = text_format("%s\n%s\n%s", json_text_at(row, "module"),
                                       key == RANK_MODULE ? "" : describe_function(row),
                                       key == RANK_LINE ? json_text_at(row, "where") : "");
    return hash_bytes(text, strlen(text));
}

void hot_own_annotate(struct section *table, const struct weights *weights, enum ranking_key key)
{
    place_array ranked;
    places_rank(&weights->profile, &weights->seconds, key, &ranked);
    struct map by_row = {0};
    array_each (place, &ranked) {
        AUTO_JSON json_t *row = json_object();
        AUTO_FREE char *where = hot_place(place->frame, true);
        hot_set_frame(row, place->frame);
        json_set_text(row, "where", where);
        if (place->frame->is_own && !map_pointer(&by_row, row_key(row, key)))
            map_set_pointer(&by_row, row_key(row, key), place);
    }
    *array_push(&table->columns) = (struct answer_column){"call", "CALLS", CELL_TEXT};
    *array_push(&table->columns) = (struct answer_column){"innermost"};
    if (key == RANK_LINE)
        *array_push(&table->columns) = (struct answer_column){"source"};
    size_t i;
    json_t *row;
    json_array_foreach (table->rows, i, row) {
        const struct place *place = map_pointer(&by_row, row_key(row, key));
        place_set_call(row, place ? place : &(struct place){0});
        if (key == RANK_LINE)
            json_set_text(row, "source", place ? place->frame->source : NULL);
    }
    map_deinit(&by_row);
    array_free(&ranked);
}

void hot_own_add_sources(const struct section *table, struct answer *answer)
{
    json_t *lines = NULL;
    size_t i;
    const json_t *row;
    json_array_foreach (table->rows, i, row) {
        if ((table->shown && i >= table->shown) || !*json_text_at(row, "source"))
            continue;
        if (!lines)
            lines = answer_lines(answer, "Source");
        lines_add(lines, "%s  %s", json_text_at(row, "where"), json_text_at(row, "source"));
    }
}

static void draw(json_t *lines, const char *share, size_t indent, const char *text)
{
    AUTO_BUFFER struct buffer clipped = {0};
    style_clip(&clipped, text, TEXT_COLUMNS - indent - strlen("    "));
    lines_add(lines, "%*s  %s", (int)indent, share, buffer_text(&clipped));
}

static void draw_call(json_t *lines, size_t indent, const json_t *entry)
{
    AUTO_FREE char *call = describe_call(entry);
    if (call)
        draw(lines, "", indent, call);
}

/* Returns how many it drew. */
static size_t draw_lines(json_t *lines, const json_t *function, const json_t *entries,
                         double whole_s)
{
    enum { INDENT = 8 };
    size_t i, count = 0;
    const json_t *entry;
    json_array_foreach (entries, i, entry) {
        double share = json_number_at(entry, "self_s") / whole_s;
        if (i == DRAWN_LINES || (i && share < NOTABLE_SHARE))
            break;
        if (!text_equal(describe_function(entry), describe_function(function)) ||
            !text_equal(json_text_at(entry, "module"), json_text_at(function, "module")))
            continue;
        AUTO_FREE char *call = describe_call(entry);
        AUTO_FREE char *text =
            text_format("%s:%.0f%s%s", json_text_at(entry, "file"), json_number_at(entry, "line"),
                        call ? ", " : "", call ? call : "");
        draw(lines, human_share(share).text, INDENT, text);
        if (*json_text_at(entry, "source"))
            draw(lines, "|", INDENT + 1, json_text_at(entry, "source"));
        count++;
    }
    return count;
}

void hot_own_draw(const struct weights *weights, struct answer *answer)
{
    enum { INDENT = 6 };
    places_set_leaders(&weights->profile, &weights->seconds, answer->document);
    json_t *lines = NULL;
    size_t i;
    const json_t *function;
    json_array_foreach (json_object_get(answer->document, "hot_own"), i, function) {
        double share = json_number_at(function, "self_s") / weights->total_s;
        if (i == DRAWN_FUNCTIONS || (i && share < NOTABLE_SHARE))
            break;
        if (!lines)
            lines = answer_lines(answer, "Your code, with what it calls");
        AUTO_FREE char *caption =
            text_format("%s (%s)", describe_function(function), json_text_at(function, "module"));
        draw(lines, human_share(share).text, INDENT, caption);
        if (!draw_lines(lines, function, json_object_get(answer->document, "hot_own_lines"),
                        weights->total_s))
            draw_call(lines, INDENT, function);
    }
}
