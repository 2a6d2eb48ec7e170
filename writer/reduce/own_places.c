#include "writer/reduce/own_places.h"

#include "proc/base/text.h"
#include "writer/json.h"
#include "writer/reduce/views.h"

enum { LEADING_FUNCTIONS = 5, LEADING_LINES = 10 };

static bool has_name(const struct frame *frame)
{
    return frame->kind != FRAME_MARKER && !frame_is_unnamed(frame) &&
           !frame_is_runtime_start(frame);
}

/* The path must not be empty. */
static size_t depth_of_place(const frame_path *path)
{
    for (size_t depth = 0; depth < path->count; depth++)
        if (path->items[depth]->is_own && has_name(path->items[depth]))
            return depth;
    for (size_t depth = 0; depth < path->count; depth++)
        if (path->items[depth]->is_own)
            return depth;
    for (size_t depth = 0; depth < path->count; depth++)
        if (has_name(path->items[depth]))
            return depth;
    return 0;
}

static struct place place_in_path(const frame_path *path, long stack)
{
    struct place place = {.stack = stack};
    if (!path->count)
        return place;
    size_t depth = depth_of_place(path);
    place.frame = path->items[depth];
    const struct frame *unnamed = NULL;
    while (depth-- > 0) {
        const struct frame *frame = path->items[depth];
        if (has_name(frame) && !place.call)
            place.call = frame;
        else if (has_name(frame) && frame->kind != FRAME_INLINED)
            place.innermost = frame;
        else if (!unnamed && frame_is_unnamed(frame) && frame->module != place.frame->module)
            unnamed = frame;
    }
    if (!place.call)
        place.call = unnamed;
    return place;
}

struct place place_of_stack(const struct profile *profile, long stack)
{
    frame_path path = {0};
    profile_path(profile, stack, false, &path);
    struct place place = place_in_path(&path, stack);
    array_free(&path);
    return place;
}

/* Sums of places under any keys. */
struct tally {
    place_array sums;
    number_array heaviest_s;
    struct map positions; /* plus one */
};

/* A sum takes after the heaviest of its parts. */
static void tally_add(struct tally *tally, uint64_t key, struct place part)
{
    if (!map_number(&tally->positions, key)) {
        array_extend(&tally->sums, tally->sums.count + 1);
        array_extend(&tally->heaviest_s, tally->sums.count);
        map_set_number(&tally->positions, key, tally->sums.count);
    }
    size_t position = map_number(&tally->positions, key) - 1;
    struct place *sum = &tally->sums.items[position];
    double seconds = sum->seconds + part.seconds;
    if (part.seconds > tally->heaviest_s.items[position]) {
        tally->heaviest_s.items[position] = part.seconds;
        *sum = part;
    }
    sum->seconds = seconds;
}

static place_array tally_finish(struct tally *tally)
{
    array_free(&tally->heaviest_s);
    map_deinit(&tally->positions);
    return tally->sums;
}

static uint64_t call_key(const struct frame *call)
{
    if (!call || frame_is_import(call))
        return call != NULL;
    return frame_key(call, frame_is_unnamed(call) ? RANK_MODULE : RANK_FUNCTION);
}

/* Tells places apart by the first `levels` of their frame, call and innermost function. */
static uint64_t place_key(const struct place *place, enum ranking_key key, size_t levels)
{
    const uint64_t parts[] = {frame_key(place->frame, key), call_key(place->call),
                              call_key(place->innermost)};
    return hash_bytes(parts, levels * sizeof *parts);
}

static int by_seconds(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds) : COMPARE(a->stack, b->stack);
}

void places_rank(const struct profile *profile, const number_array *seconds, enum ranking_key key,
                 place_array *out)
{
    struct tally tally = {0};
    frame_path path = {0};
    for (size_t stack = 0; stack < seconds->count; stack++) {
        if (!(seconds->items[stack] > 0))
            continue;
        profile_path(profile, (long)stack, false, &path);
        struct place place = place_in_path(&path, (long)stack);
        place.seconds = seconds->items[stack];
        if (place.frame)
            tally_add(&tally, place_key(&place, key, 3), place);
    }
    array_free(&path);
    for (size_t levels = 2; levels > 0; levels--) {
        place_array parts = tally_finish(&tally);
        tally = (struct tally){0};
        array_each (part, &parts)
            tally_add(&tally, place_key(part, key, levels), *part);
        array_free(&parts);
    }
    *out = tally_finish(&tally);
    array_sort(out, by_seconds);
}

void place_set_call(json_t *row, const struct place *place)
{
    AUTO_FREE char *call = place->call ? frame_plain_name(place->call) : NULL;
    /* What an import spends its time on is too scattered for one function to stand for it. */
    bool has_innermost = call && place->innermost && !frame_is_import(place->call);
    AUTO_FREE char *innermost = has_innermost ? frame_plain_name(place->innermost) : NULL;
    json_set_text(row, "call", call);
    json_set_text(row, "innermost", innermost && !text_equal(innermost, call) ? innermost : NULL);
}

void place_set_names(json_t *row, const struct frame *frame)
{
    json_set_text(row, "function", frame->function);
    json_set_text(row, "qualified_name", frame_name(frame));
}

static void set_function(json_t *row, const struct frame *frame)
{
    place_set_names(row, frame);
    json_set_text(row, "module", frame->module);
}

void place_set_line(json_t *row, const struct frame *frame)
{
    set_function(row, frame);
    json_set_text(row, "file",
                  frame_is_interpreted(frame) ? frame->module : text_basename(frame->file));
    json_object_set_new(row, "line", json_integer(frame->line));
    json_set_text(row, "source", frame->source);
}

static void set_leaders(const struct profile *profile, const number_array *seconds,
                        enum ranking_key key, size_t most, json_t *list)
{
    place_array ranked;
    places_rank(profile, seconds, key, &ranked);
    array_each (place, &ranked) {
        const struct frame *frame = place->frame;
        if (!frame->is_own || frame_is_unnamed(frame) || (key == RANK_LINE && frame->line <= 0) ||
            json_array_size(list) == most)
            continue;
        json_t *row = json_add_object(list);
        if (key == RANK_LINE)
            place_set_line(row, frame);
        else
            set_function(row, frame);
        place_set_call(row, place);
        json_set_number(row, "self_s", place->seconds);
    }
    array_free(&ranked);
}

void places_set_leaders(const struct profile *profile, const number_array *seconds, json_t *summary)
{
    set_leaders(profile, seconds, RANK_FUNCTION, LEADING_FUNCTIONS, json_list(summary, "hot_own"));
    set_leaders(profile, seconds, RANK_LINE, LEADING_LINES, json_list(summary, "hot_own_lines"));
}
