#include "unwind/generated/shapes.h"

#include "proc/base/array.h"
#include "unwind/arch/arch.h"
#include "unwind/arch/effects.h"

enum {
    WORD_BYTES = 8,
    ENTRY_DEPTH = ARCH_HAS_LINK_REGISTER ? 0 : WORD_BYTES,
    CALL_ALIGNMENT_BYTES = 16,
    DEPTH_LIMIT_BYTES = 64 << 20,
};

static const struct frame_shape unknown_shape = {DEPTH_UNKNOWN};

struct shaped_place {
    uint32_t offset;
    struct frame_shape shape;
};
typedef ARRAY(struct shaped_place) shaped_places;

/* Each shape holds until the next. */
struct frame_shapes {
    size_t count;
    struct shaped_place places[];
};

struct survey {
    const unsigned char *code;
    size_t length;
    bool *is_seen; /* for each byte */
    shaped_places found;
    /* Still to be followed. A call may never return, so what comes after one is believed last. */
    shaped_places targets, after_calls;
    struct frame_shape at_table; /* the deepest at a jump through a pointer */
};

static int32_t checked_depth(int64_t depth)
{
    return depth >= ENTRY_DEPTH && depth <= DEPTH_LIMIT_BYTES ? (int32_t)depth : DEPTH_UNKNOWN;
}

static int32_t depth_after(struct frame_shape shape, const struct instruction_effect *effect)
{
    if (effect->stack == STACK_FROM_FRAME_POINTER && shape.has_record)
        return checked_depth(shape.frame_pointer_at - effect->stack_bytes);
    if (effect->stack == STACK_MOVED && shape.depth != DEPTH_UNKNOWN)
        return checked_depth(shape.depth - effect->stack_bytes);
    return DEPTH_UNKNOWN;
}

/* A register's first store saves it. The copy is good until the stack pointer passes it. */
static int32_t slot_after(int32_t slot, int32_t depth, bool is_stored, int64_t stored_at)
{
    if (slot)
        return slot <= depth ? slot : 0;
    return is_stored && stored_at >= 0 && stored_at < depth ? (int32_t)(depth - stored_at) : 0;
}

static struct frame_shape shape_after(struct frame_shape shape,
                                      const struct instruction_effect *effect)
{
    shape.depth = depth_after(shape, effect);
    shape.has_record &= !effect->loads_frame_pointer;
    if (shape.depth == DEPTH_UNKNOWN)
        return shape;
    shape.frame_pointer_at = slot_after(shape.frame_pointer_at, shape.depth,
                                        effect->stores_frame_pointer, effect->frame_pointer_at);
    shape.return_at =
        slot_after(shape.return_at, shape.depth, effect->stores_link, effect->link_at);
    shape.has_record &= shape.frame_pointer_at != 0;
    if (effect->sets_frame_pointer)
        shape.has_record = shape.depth - effect->frame_pointer_at == shape.frame_pointer_at &&
                           shape.return_at == shape.frame_pointer_at - WORD_BYTES;
    return shape;
}

/* One that breaks the platform's conventions may well make the frame, as in V8's baseline code. */
static bool is_odd_call(struct frame_shape shape, const struct instruction_effect *effect)
{
    return effect->flow == FLOW_CALL && (shape.depth % CALL_ALIGNMENT_BYTES || !shape.return_at);
}

static void follow(struct survey *survey, struct shaped_place place)
{
    struct instruction_effect effect;
    while (place.offset < survey->length && !survey->is_seen[place.offset] &&
           arch_instruction_effect(survey->code + place.offset, survey->length - place.offset,
                                   &effect)) {
        memset(survey->is_seen + place.offset, true, effect.bytes);
        if (is_odd_call(place.shape, &effect))
            place.shape.depth = DEPTH_UNKNOWN;
        *array_push(&survey->found) = place;
        uint64_t target = place.offset + (uint64_t)effect.distance;
        place.shape = shape_after(place.shape, &effect);
        place.offset += (uint32_t)effect.bytes;
        if ((effect.flow == FLOW_BRANCH || effect.flow == FLOW_JUMP) && target < survey->length)
            *array_push(&survey->targets) = (struct shaped_place){(uint32_t)target, place.shape};
        if (effect.flow == FLOW_CALL)
            *array_push(&survey->after_calls) = place;
        if (effect.flow == FLOW_JUMP_BY_POINTER &&
            (place.shape.has_record || place.shape.depth > survey->at_table.depth))
            survey->at_table = place.shape;
        if (effect.flow != FLOW_ON && effect.flow != FLOW_BRANCH)
            return;
    }
}

static void follow_all(struct survey *survey, struct shaped_place first)
{
    follow(survey, first);
    for (size_t calls = 0; survey->targets.count || calls < survey->after_calls.count;) {
        if (survey->targets.count)
            follow(survey, survey->targets.items[--survey->targets.count]);
        else
            follow(survey, survey->after_calls.items[calls++]);
    }
    survey->after_calls.count = 0;
}

static int by_offset(const void *a, const void *b)
{
    return COMPARE(((const struct shaped_place *)a)->offset,
                   ((const struct shaped_place *)b)->offset);
}

static bool is_same(struct frame_shape a, struct frame_shape b)
{
    return a.depth == b.depth && a.frame_pointer_at == b.frame_pointer_at &&
           a.return_at == b.return_at && a.has_record == b.has_record;
}

static struct frame_shapes *condense(shaped_places *found)
{
    array_sort(found, by_offset);
    size_t count = 0;
    array_each (place, found)
        if (!count || !is_same(place->shape, found->items[count - 1].shape))
            found->items[count++] = *place;
    struct frame_shapes *shapes = allocate(1, sizeof *shapes + count * sizeof *shapes->places);
    for (; shapes->count < count; shapes->count++)
        shapes->places[shapes->count] = found->items[shapes->count];
    return shapes;
}

struct frame_shapes *shapes_of_function(const unsigned char *code, size_t length)
{
    AUTO_FREE bool *is_seen = allocate(length + 1, sizeof *is_seen);
    struct survey survey = {code, length, is_seen, .at_table = unknown_shape};
    follow_all(&survey, (struct shaped_place){0, {ENTRY_DEPTH, .return_at = ENTRY_DEPTH}});
    /* What no jump names is reached through a table of cases, if there is one. */
    for (uint32_t offset = 0; offset < length; offset++)
        if (!is_seen[offset])
            follow_all(&survey, (struct shaped_place){offset, survey.at_table});
    struct frame_shapes *shapes = condense(&survey.found);
    array_free(&survey.found);
    array_free(&survey.targets);
    array_free(&survey.after_calls);
    return shapes;
}

struct frame_shape shapes_at(const struct frame_shapes *shapes, uint64_t offset)
{
    size_t after = bisect(i, 0, shapes->count, shapes->places[i].offset <= offset);
    return after ? shapes->places[after - 1].shape : unknown_shape;
}

bool shape_by_looking_ahead(const unsigned char *code, size_t length, struct frame_shape *out)
{
    /* All from the present stack pointer. */
    int64_t moved = 0, loaded_at = -1;
    struct instruction_effect effect;
    for (size_t offset = 0; !ARCH_HAS_LINK_REGISTER &&
                            arch_instruction_effect(code + offset, length - offset, &effect);
         offset += effect.bytes) {
        bool makes_record = effect.sets_frame_pointer && !effect.frame_pointer_at;
        if (effect.flow == FLOW_RETURN || makes_record) {
            int32_t depth = checked_depth(moved + (makes_record ? 2 * WORD_BYTES : WORD_BYTES));
            *out = (struct frame_shape){depth, loaded_at < 0 ? 0 : (int32_t)(depth - loaded_at),
                                        WORD_BYTES};
            return depth != DEPTH_UNKNOWN;
        }
        if (effect.stack != STACK_MOVED || (effect.flow != FLOW_ON && effect.flow != FLOW_BRANCH))
            return false;
        if (effect.loads_frame_pointer)
            loaded_at = moved;
        moved += effect.stack_bytes;
    }
    return false;
}
