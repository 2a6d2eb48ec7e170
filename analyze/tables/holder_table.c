#include "analyze/tables/holder_table.h"

#include <math.h>

#include "analyze/model/frames.h"
#include "analyze/model/leak.h"
#include "analyze/tables/hot_own.h"
#include "analyze/tables/hot_table.h"
#include "proc/base/escape.h"
#include "proc/base/text.h"
#include "writer/reduce/views.h"

enum { DRAWN_DEPTH = 8, FIGURE_WIDTH = 14 };
/* Of a figure, for its error to be shown; and of the peak, for a remark on the difference. */
#define NOTABLE_SHARE 0.1
#define IMPORTS_SHARE 0.3
#define UNTOUCHED_LEAST_BYTES MIB

static const char *const kind_names[HEAP_KINDS] = {[HEAP_ALLOCATED] = "allocated",
                                                   [HEAP_STATIC] = "static",
                                                   [HEAP_THREAD_STACKS] = "thread-stacks",
                                                   [HEAP_MAPPED_FILES] = "mapped-files",
                                                   [HEAP_SHARED] = "shared",
                                                   [HEAP_KEPT] = "kept-by-allocator",
                                                   [HEAP_UNATTRIBUTED] = "unattributed"};

/* One column of text, so that a narrow table need not cut the place short. Allocated. */
static char *caption_of(const struct holder *holder, enum holder_key key)
{
    const struct frame *frame = holder->frame;
    if (holder->kind == HEAP_STATIC && frame->kind == FRAME_MARKER && *frame->module)
        return text_format("[data of %s]", frame->module);
    if (frame->kind == FRAME_MARKER || frame_is_unnamed(frame))
        return text_copy(key == HOLDER_MODULE && *frame->module ? frame->module : frame->function);
    if (holder->kind == HEAP_STATIC)
        return text_format("%s (static, in %s)", frame->function, frame->module);
    if (key == HOLDER_MODULE)
        return text_copy(frame->module);
    AUTO_FREE char *place = hot_place(frame, key != HOLDER_FUNCTION);
    AUTO_FREE char *name =
        frame->qualified_name ? text_copy(frame_name(frame)) : frame_plain_name(frame);
    if (key == HOLDER_FUNCTION || frame->line <= 0)
        return text_format("%s (%s)", name, place);
    return text_equal(name, "<module>") ? text_copy(place) : text_format("%s in %s", place, name);
}

static void set_place(json_t *row, const struct holder *holder, enum holder_key key)
{
    const struct frame *frame = holder->frame;
    bool has_line = key != HOLDER_FUNCTION && key != HOLDER_MODULE && frame->line > 0;
    bool is_module = key == HOLDER_MODULE && holder->kind == HEAP_ALLOCATED && *frame->module;
    AUTO_FREE char *where = hot_place(frame, has_line), *caption = caption_of(holder, key);
    AUTO_FREE char *call = holder_call_name(holder, key);
    hot_set_frame(row, frame);
    if (is_module)
        hot_name_by_module(row, frame);
    json_set_text(row, "holder", caption);
    json_set_text(row, "where", *where ? where : NULL);
    json_set_text(row, "file", !is_module && *frame->file ? frame->file : NULL);
    json_set_number(row, "line", has_line ? (double)frame->line : NAN);
    json_set_text(row, "source", has_line ? frame->source : NULL);
    json_set_text(row, "call", call);
    json_set_text(row, "kind", kind_names[holder->kind]);
}

static void set_stack(json_t *row, const struct profile *profile, long stack)
{
    frame_path path = {0};
    holder_path(profile, stack, &path);
    json_t *functions = json_list(row, "stack");
    for (size_t i = path.count; i-- > 0;)
        json_array_append_new(functions, json_from_text(path.items[i]->function));
    array_free(&path);
}

static void set_doubt(json_t *row, double error, double figure)
{
    bool is_rough = error > NOTABLE_SHARE * fabs(figure);
    json_set_text(
        row, "doubt",
        is_rough ? short_text_format("±%.0f%%", fmin(100, 100 * error / fabs(figure))).text : NULL);
}

static json_t *add_row(json_t *rows, const struct holdings *holdings, const struct holder *holder,
                       enum holder_key key)
{
    const struct held *held = &holder->held;
    json_t *row = json_add_object(rows);
    set_place(row, holder, key);
    json_set_number(row, "self_bytes", held->resident_bytes);
    json_set_number(row, "total_bytes", holder->total_bytes);
    json_set_number(row, "allocated_bytes",
                    held->unknown_allocations > 0 ? NAN : held->allocated_bytes);
    json_set_number(row, "sampled_blocks", held->sampled_blocks);
    json_set_number(row, "error_bytes", held_error_bytes(held));
    if (key == HOLDER_STACK)
        set_stack(row, &holdings->profile, holder->stack);
    return row;
}

static struct section *add_table(struct answer *answer, const char *name, const char *heading,
                                 enum holder_key key, const struct answer_column *figures,
                                 size_t count, bool has_room)
{
    const struct answer_column columns[] = {
        {"holder", "HELD BY", CELL_TEXT},
        {"call", has_room ? "CALLS" : NULL, CELL_TEXT},
        {"function"},
        {"where"},
        {"allocated_bytes"},
        {"sampled_blocks"},
        {"error_bytes"},
        {"kind"},
        {"module"},
        {"language"},
        {"file"},
        {"line"},
        {"source"},
        {"qualified_name"},
    };
    struct section *table = answer_table(answer, name, heading, figures, count);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        *array_push(&table->columns) = columns[i];
    if (key == HOLDER_STACK)
        *array_push(&table->columns) = (struct answer_column){"stack"};
    table->hidden = key == HOLDER_STACK;
    return table;
}

/* The depths of a library would fill the screen, so of the frames beneath the holder only the
 * innermost and the holder's call are kept. An import is one frame. */
static void abridge(frame_path *path, const struct holder *holder)
{
    size_t own = 0, kept = 0;
    while (own < path->count && path->items[own] != holder->frame)
        own++;
    for (size_t i = 0; i < path->count; i++) {
        const struct frame *frame = path->items[i];
        bool is_deep = i < own && own < path->count && frame != holder->call &&
                       (i || frame_is_import(holder->call ? holder->call : frame));
        if (!is_deep && !(kept && frame_is_import(frame) && frame_is_import(path->items[kept - 1])))
            path->items[kept++] = frame;
    }
    path->count = kept;
}

static char *caption_in_stack(const struct frame *frame, const struct holder *holder)
{
    if (holder->kind != HEAP_ALLOCATED)
        return caption_of(holder, HOLDER_STACK);
    return frame_is_import(frame) ? text_copy("import") : frame_caption(frame);
}

/* Whoever asks for every row gets every frame too. */
static void add_stack(json_t *lines, const struct holdings *holdings, const struct holder *holder,
                      const char *figure, const json_t *row, size_t top)
{
    const char *doubt = json_text_at(row, "doubt");
    struct short_text amount = short_text_format("%s%s%s", figure, *doubt ? " " : "", doubt);
    frame_path path = {0};
    holder_path(&holdings->profile, holder->stack, &path);
    path_drop_runtime_start(&path);
    if (top)
        abridge(&path, holder);
    size_t depth = top && path.count > DRAWN_DEPTH ? DRAWN_DEPTH : path.count;
    for (size_t i = 0; i < depth; i++) {
        AUTO_FREE char *caption = caption_in_stack(path.items[i], holder);
        int padding = FIGURE_WIDTH - (i ? 0 : (int)utf8_width(amount.text));
        lines_add(lines, "%*s%s  %s%s%s", padding > 0 ? padding : 0, "", i ? "" : amount.text,
                  i ? "< " : "", caption, i + 1 == depth && depth < path.count ? " < ..." : "");
    }
    array_free(&path);
}

static void explain_doubt(const struct section *table, struct buffer *text)
{
    for (size_t i = 0; i < render_row_count(table); i++)
        if (*json_text_at(json_array_get(table->rows, i), "doubt")) {
            buffer_add_text(text, " A figure with ± rests on few sampled blocks.");
            return;
        }
}

static bool is_import(const struct holder *holder)
{
    return holder->call && frame_is_import(holder->call);
}

/* They are spread over too many rows for their sum to show. */
static void explain_imports(const struct holdings *holdings, struct buffer *text)
{
    AUTO_HOLDERS struct holders lines;
    holders_at_peak(holdings, HOLDER_LINE, &lines);
    double bytes = 0;
    array_each (holder, &lines.rows)
        bytes += is_import(holder) ? holder->held.resident_bytes : 0;
    if (bytes > IMPORTS_SHARE * holdings->peak_bytes)
        buffer_format(text, " Together, imports hold %s, or %s.", human_bytes(bytes).text,
                      human_share(bytes / holdings->peak_bytes).text);
}

static void explain_untouched(const struct holders *holders, struct buffer *text)
{
    const struct holder *most = NULL;
    double most_bytes = fmax(UNTOUCHED_LEAST_BYTES, holders->holdings->peak_bytes / 2);
    array_each (holder, &holders->rows) {
        double bytes = holder->held.allocated_bytes - holder->held.resident_bytes;
        if (holder->kind <= HEAP_STATIC && holder->frame->is_own && !is_import(holder) &&
            bytes > most_bytes) {
            most = holder;
            most_bytes = bytes;
        }
    }
    if (!most)
        return;
    AUTO_FREE char *caption = caption_of(most, holders->key);
    buffer_format(
        text, " Only resident memory counts, and shared pages once: %s asked for %s and holds %s.",
        caption, human_bytes(most->held.allocated_bytes).text,
        human_bytes(most->held.resident_bytes).text);
}

static void explain_moment(const struct holdings *holdings, struct buffer *text)
{
    if (holdings->is_elsewhere)
        buffer_format(
            text,
            " No look at the holders caught the peak, so these are from %s, when the job held %s.",
            human_seconds(holdings->seen_s).text, human_bytes(holdings->seen_bytes).text);
    else if (holdings->seen_bytes < (1 - NOTABLE_SHARE) * holdings->peak_bytes)
        buffer_format(text, " No look at the holders caught the peak; the nearest saw %s of it.",
                      human_share(holdings->seen_bytes / holdings->peak_bytes).text);
}

static void explain(const struct section *table, const struct holders *holders,
                    struct answer *answer)
{
    const struct holdings *holdings = holders->holdings;
    json_t *seen = json_section(answer->document, "holders_seen");
    json_set_number(seen, "time_s", holdings->seen_s);
    json_set_number(seen, "memory_bytes", holdings->seen_bytes);
    AUTO_BUFFER struct buffer text = {0};
    explain_moment(holdings, &text);
    explain_imports(holdings, &text);
    explain_untouched(holders, &text);
    explain_doubt(table, &text);
    if (text.length)
        answer_paragraph(answer, "%s", text_trim(text.data));
}

static json_t *add_held_row(json_t *rows, const struct holders *holders,
                            const struct holder *holder)
{
    double bytes = holder->held.resident_bytes, peak_bytes = holders->holdings->peak_bytes;
    json_t *row = add_row(rows, holders->holdings, holder, holders->key);
    json_set_number(row, "self_percent", 100 * bytes / peak_bytes);
    json_set_number(row, "total_percent", 100 * holder->total_bytes / peak_bytes);
    set_doubt(row, held_error_bytes(&holder->held), bytes);
    return row;
}

static struct section *add_held_table(struct answer *answer, const char *name, const char *heading,
                                      enum holder_key key)
{
    const struct answer_column figures[] = {
        {"self_percent", "SHARE", CELL_NUMBER, UNIT_PERCENT},
        {"self_bytes", "HOLDS", CELL_NUMBER, UNIT_BYTES},
        {"doubt", "", CELL_WORD},
        {"total_bytes", key == HOLDER_FUNCTION ? "TOTAL" : NULL, CELL_NUMBER, UNIT_BYTES},
        {"total_percent"},
    };
    return add_table(answer, name, heading, key, figures, COUNT_OF(figures), true);
}

void holder_table_add(const struct holdings *holdings, enum holder_key key, size_t top,
                      struct answer *answer)
{
    AUTO_HOLDERS struct holders holders;
    holders_at_peak(holdings, key, &holders);
    struct section *table = add_held_table(answer, "rows", "", key);
    table->shown = top;
    json_t *lines = answer_lines(answer, "");
    array_each (holder, &holders.rows) {
        const json_t *row = add_held_row(table->rows, &holders, holder);
        if (key == HOLDER_STACK && (!top || json_array_size(table->rows) <= top))
            add_stack(lines, holdings, holder, human_bytes(holder->held.resident_bytes).text, row,
                      top);
    }
    if (key == HOLDER_LINE)
        hot_own_add_sources(table, answer);
    if (holdings->exist)
        explain(table, &holders, answer);
}

void holder_table_add_leaders(const struct holdings *holdings, size_t top, struct answer *answer)
{
    AUTO_HOLDERS struct holders holders;
    holders_at_peak(holdings, HOLDER_LINE, &holders);
    struct section *table =
        add_held_table(answer, "memory_holders", "Held at the peak", HOLDER_LINE);
    array_each (holder, &holders.rows)
        if (holder->held.resident_bytes != 0 && (!top || json_array_size(table->rows) < top))
            add_held_row(table->rows, &holders, holder);
    hot_own_add_sources(table, answer);
    explain(table, &holders, answer);
}

static void explain_growth(const struct section *table, const struct growers *growers,
                           struct answer *answer)
{
    json_t *stretch = json_section(answer->document, "holders_followed");
    json_set_number(stretch, "from_s", growers->from_s);
    json_set_number(stretch, "to_s", growers->to_s);
    AUTO_BUFFER struct buffer text = {0};
    if (isnan(growers->from_s))
        buffer_add_text(&text, "This is too short a time to tell whose memory keeps rising.");
    else
        buffer_format(&text, "%s from %s to %s.",
                      growers->rows.count ? "This is what was gained and not given back"
                                          : "No holder gained memory and kept it",
                      human_seconds(growers->from_s).text, human_seconds(growers->to_s).text);
    explain_doubt(table, &text);
    answer_paragraph(answer, "%s", text.data);
}

void holder_table_add_growers(const struct growers *growers, size_t top, struct answer *answer)
{
    static const struct answer_column figures[] = {
        {"rate", "RATE", CELL_NUMBER},
        {"doubt", "", CELL_WORD},
        {"grown_bytes", "GREW", CELL_NUMBER, UNIT_BYTES},
        {"trend", "TREND", CELL_WORD},
        {"growth_bytes_per_s"},
        {"error_bytes_per_s"},
        {"self_bytes"},
        {"total_bytes"},
    };
    struct section *table =
        add_table(answer, "rows", "", growers->key, figures, COUNT_OF(figures), false);
    table->shown = top;
    json_t *lines = answer_lines(answer, "");
    array_each (grower, &growers->rows) {
        json_t *row = add_row(table->rows, growers->holdings, &grower->holder, growers->key);
        struct short_text rate = leak_rate(grower->bytes_per_s);
        /* A step is no rate, and an hour of it would look alarming. */
        bool has_rate = grower->trend <= TREND_FILLING;
        json_set_text(row, "rate", has_rate ? rate.text : NULL);
        json_set_number(row, "growth_bytes_per_s", round(grower->bytes_per_s));
        json_set_number(row, "error_bytes_per_s", round(grower->error_bytes_per_s));
        json_set_number(row, "grown_bytes", grower->grown_bytes);
        json_set_text(row, "trend", trend_names[grower->trend]);
        set_doubt(row, grower->error_bytes_per_s, grower->bytes_per_s);
        if (!has_rate)
            rate = short_text_format("+%s", human_bytes(grower->grown_bytes).text);
        if (growers->key == HOLDER_STACK && (!top || json_array_size(table->rows) <= top))
            add_stack(lines, growers->holdings, &grower->holder, rate.text, row, top);
    }
    if (growers->key == HOLDER_LINE)
        hot_own_add_sources(table, answer);
    if (growers->holdings->exist)
        explain_growth(table, growers, answer);
}
