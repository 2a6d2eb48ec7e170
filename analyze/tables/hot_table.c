#include "analyze/tables/hot_table.h"

#include "analyze/model/frames.h"
#include "proc/base/text.h"
#include "writer/reduce/own_places.h"

void hot_set_frame(json_t *row, const struct frame *frame)
{
    place_set_names(row, frame);
    json_set_text(row, "module", frame->module);
    json_set_text(row, "language", frame_language(frame));
}

void hot_name_by_module(json_t *row, const struct frame *frame)
{
    place_set_names(row, &(struct frame){.function = frame->module});
}

void hot_set_stack(json_t *row, const struct weights *weights, long stack, bool with_interpreter)
{
    frame_path path = {0};
    profile_path(&weights->profile, stack, with_interpreter, &path);
    json_t *frames = json_list(row, "stack");
    for (size_t i = path.count; i-- > 0;)
        json_array_append_new(frames, json_from_text(path.items[i]->function));
    if (path.count)
        hot_set_frame(row, path.items[0]);
    array_free(&path);
}

void hot_set_time(json_t *row, const char *name, double seconds, double whole_s)
{
    json_set_number(row, short_text_format("%s_s", name).text, seconds);
    json_set_number(row, short_text_format("%s_percent", name).text, 100 * seconds / whole_s);
}

/* Maps each key to the wait in which most of its own time went. */
static void find_main_waits(const struct weights *weights, const struct ranking_rules *rules,
                            struct map *out)
{
    frame_path path = {0};
    array_each (wait, &weights->waits) {
        profile_path(&weights->profile, wait->stack, rules->with_interpreter, &path);
        uint64_t key = path.count ? frame_key(path.items[path_owner(&path, rules)], rules->key) : 0;
        const struct stack_wait *best = map_pointer(out, key);
        if (!best || wait->seconds > best->seconds)
            map_set_pointer(out, key, wait);
    }
    array_free(&path);
}

char *hot_place(const struct frame *frame, bool with_line)
{
    if (!with_line || frame->line <= 0)
        return text_copy(frame->module);
    return text_format("%s:%d",
                       frame_is_interpreted(frame) ? frame->module : text_basename(frame->file),
                       frame->line);
}

static void add_rank(json_t *row, const struct rank *rank, const struct weights *weights,
                     enum ranking_key key)
{
    const struct frame *frame = rank->frame;
    hot_set_frame(row, frame);
    if (key == RANK_MODULE && frame->kind != FRAME_MARKER)
        hot_name_by_module(row, frame);
    hot_set_time(row, "self", rank->self_s, weights->total_s);
    hot_set_time(row, "total", rank->total_s, weights->total_s);
    if (key == RANK_MODULE)
        return;
    json_set_text(row, "file",
                  *frame->file && (key == RANK_LINE || frame_is_interpreted(frame)) ? frame->file
                                                                                    : NULL);
    if (key == RANK_LINE)
        json_object_set_new(row, "line", frame->line > 0 ? json_integer(frame->line) : json_null());
    json_object_set_new(row, "inlined", json_boolean(frame->kind == FRAME_INLINED));
    AUTO_FREE char *place = hot_place(frame, key == RANK_LINE);
    AUTO_FREE char *caller =
        rank->python_caller_s > rank->self_s / 2 ? hot_place(rank->python_caller, true) : NULL;
    bool has_line = key == RANK_LINE && frame->line > 0;
    AUTO_FREE char *from = caller && !has_line ? text_format("from %s", caller) : NULL;
    json_set_text(row, "where", from ? from : place);
    json_set_text(row, "python_caller", caller);
}

struct section *hot_table_add(struct answer *answer, const char *key, const char *heading,
                              const struct weights *weights, const struct ranking_rules *rules,
                              size_t most)
{
    bool waits = weights->clock != CLOCK_CPU;
    const struct answer_column columns[] = {
        {"self_percent", "SELF", CELL_NUMBER, UNIT_PERCENT},
        {"total_percent", "TOTAL", CELL_NUMBER, UNIT_PERCENT},
        {"self_s", "TIME", CELL_NUMBER, UNIT_SECONDS},
        {"function", rules->key == RANK_MODULE ? "MODULE" : "FUNCTION", CELL_TEXT,
         .shown_key = "qualified_name"},
        {"reason", "WAITS ON", CELL_WORD},
        {"where", "WHERE", CELL_TEXT},
        {"python_caller"},
        {"total_s"},
        {"module"},
        {"language"},
        {"file"},
        {"line"},
        {"inlined"},
        {"path"},
        {"qualified_name"},
    };
    struct section *table = answer_table(answer, key, heading, columns, COUNT_OF(columns));
    ranking ranks = {0};
    struct map main_waits = {0};
    profile_rank(&weights->profile, &weights->seconds, rules, &ranks);
    if (waits)
        find_main_waits(weights, rules, &main_waits);
    for (size_t i = 0; i < ranks.count; i++) {
        if (most && (i == most || !(ranks.items[i].self_s > 0)))
            break;
        json_t *row = json_add_object(table->rows);
        add_rank(row, &ranks.items[i], weights, rules->key);
        const struct stack_wait *wait =
            map_pointer(&main_waits, frame_key(ranks.items[i].frame, rules->key));
        if (waits) {
            json_set_text(row, "reason", wait ? activity_name(wait->activity) : NULL);
            json_set_text(row, "path",
                          wait && wait->file != NO_ROW ? weights->profile.files.items[wait->file]
                                                       : NULL);
        }
    }
    array_free(&ranks);
    map_deinit(&main_waits);
    return table;
}

void hot_draw_stack(const struct weights *weights, const struct merged_stack *merged,
                    bool with_interpreter, size_t depth, json_t *lines)
{
    frame_path path = {0};
    profile_path(&weights->profile, merged->stack, with_interpreter, &path);
    path_drop_runtime_start(&path);
    /* The Python line is what the reader can change, so native frames give way to it. */
    size_t python = 0;
    while (python < path.count && !frame_is_interpreted(path.items[python]))
        python++;
    size_t cut = depth / 2;
    bool python_is_cut_off = python < path.count && python + 2 > depth && path.count > depth;
    size_t resume = python_is_cut_off ? python : 0;
    for (size_t i = 0, drawn = 0; i < path.count && drawn < depth; i++, drawn++) {
        AUTO_FREE char *caption = frame_caption(path.items[i]);
        if (i == cut && resume > cut + 1) {
            lines_add(lines, "        < ... %zu native frames, from %s", resume - cut,
                      path.items[resume - 1]->function);
            i = resume - 1;
        } else if (i) {
            lines_add(lines, "        < %s%s", caption,
                      drawn + 1 == depth && i + 1 < path.count ? " < ..." : "");
        } else {
            lines_add(lines, "%6s  %s", human_share(merged->seconds / weights->total_s).text,
                      caption);
        }
    }
    array_free(&path);
}
