#include "analyze/tables/hot_function.h"

#include <fnmatch.h>

#include "analyze/tables/hot_table.h"
#include "proc/base/text.h"

enum { USUAL_ROWS = 10 };

struct relatives {
    json_t *rows;
    struct map index; /* plus one */
};

static bool matches(const struct frame *frame, const char *glob)
{
    return text_equal(frame->function, glob) || fnmatch(glob, frame->function, 0) == 0 ||
           (frame->qualified_name && fnmatch(glob, frame->qualified_name, 0) == 0);
}

static void credit(struct relatives *relatives, const struct frame *frame, enum ranking_key key,
                   double seconds, bool own)
{
    uint64_t hash = frame_key(frame, key);
    if (!map_number(&relatives->index, hash)) {
        json_t *row = json_add_object(relatives->rows);
        AUTO_FREE char *place = hot_place(frame, key == RANK_LINE);
        hot_set_frame(row, frame);
        json_set_text(row, "where", place);
        map_set_number(&relatives->index, hash, json_array_size(relatives->rows));
    }
    json_t *row = json_array_get(relatives->rows, map_number(&relatives->index, hash) - 1);
    json_set_number(row, "total_s", known_sum(json_number_at(row, "total_s"), seconds));
    json_set_number(row, "self_s", known_sum(json_number_at(row, "self_s"), own ? seconds : 0));
}

enum { ITSELF, CALLERS, CALLEES, RELATIONS };

/* In a recursion, the outermost call has the caller and the innermost has the callee. */
static void add_stack(struct relatives *relatives, const frame_path *path, const char *glob,
                      double seconds)
{
    size_t innermost = path->count, outermost = 0;
    for (size_t depth = path->count; depth-- > 0;) {
        if (!matches(path->items[depth], glob))
            continue;
        if (innermost == path->count)
            outermost = depth;
        innermost = depth;
    }
    if (innermost == path->count)
        return;
    credit(&relatives[ITSELF], path->items[innermost], RANK_FUNCTION, seconds, innermost == 0);
    if (outermost + 1 < path->count)
        credit(&relatives[CALLERS], path->items[outermost + 1], RANK_LINE, seconds, false);
    if (innermost)
        credit(&relatives[CALLEES], path->items[innermost - 1], RANK_FUNCTION, seconds,
               innermost == 1);
}

struct error *hot_function_add(const struct request *request, const struct weights *weights,
                               struct answer *answer)
{
    static const struct answer_column columns[] = {
        {"total_percent", "TOTAL", CELL_NUMBER, UNIT_PERCENT},
        {"total_s", "TIME", CELL_NUMBER, UNIT_SECONDS},
        {"self_s", "OWN", CELL_NUMBER, UNIT_SECONDS},
        {"function", "FUNCTION", CELL_TEXT, .shown_key = "qualified_name"},
        {"where", "WHERE", CELL_TEXT},
        {"self_percent"},
        {"module"},
        {"language"},
        {"relation"},
        {"qualified_name"}};
    static const char *const keys[] = {"itself", "callers", "callees"},
                             *const relations[] = {"self", "caller", "callee"},
                             *const headings[] = {"", "Called from", "Calls"};
    struct relatives relatives[RELATIONS] = {0};
    for (int i = 0; i < RELATIONS; i++) {
        struct section *table =
            answer_table(answer, keys[i], headings[i], columns, COUNT_OF(columns));
        table->shown = request_top(request, USUAL_ROWS);
        table->columns.items[2].heading = i == CALLERS ? NULL : "OWN";
        relatives[i].rows = table->rows;
    }
    frame_path path = {0};
    for (size_t stack = 0; stack < weights->seconds.count; stack++) {
        if (!(weights->seconds.items[stack] > 0))
            continue;
        profile_path(&weights->profile, (long)stack, request->interpreter, &path);
        add_stack(relatives, &path, request->function, weights->seconds.items[stack]);
    }
    array_free(&path);
    struct section *all = answer_table(answer, "rows", "", columns, COUNT_OF(columns));
    all->hidden = true;
    for (int i = 0; i < RELATIONS; i++) {
        size_t index;
        json_t *row;
        rows_sort(relatives[i].rows, "total_s");
        json_array_foreach (relatives[i].rows, index, row) {
            hot_set_time(row, "self", json_number_at(row, "self_s"), weights->total_s);
            hot_set_time(row, "total", json_number_at(row, "total_s"), weights->total_s);
            json_set_text(row, "relation", relations[i]);
        }
        json_array_extend(all->rows, relatives[i].rows);
        map_deinit(&relatives[i].index);
    }
    return json_array_size(all->rows)
               ? NULL
               : error_format("--function: no sampled function matches '%s'", request->function);
}
