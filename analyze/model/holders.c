#include "analyze/model/holders.h"

#include <math.h>

#include "analyze/model/place.h"
#include "proc/base/text.h"
#include "writer/reduce/allocators.h"
#include "writer/reduce/views.h"

const char *const holder_key_names[HOLDER_KEYS] = {"function", "line", "module", "stack"};

struct stack_holder {
    size_t position; /* plus one */
    const struct frame *frame, *call;
};

void holder_path(const struct profile *profile, long stack, frame_path *out)
{
    profile_path(profile, stack_without_allocator(profile, stack), false, out);
}

/* The interpreter's first objects and modules, under a hundred names that no user knows. */
static bool is_python_startup(const struct profile *profile, long stack)
{
    for (; stack != NO_ROW; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = profile_frame(profile, stack);
        if (frame && frame->kind == FRAME_INTERPRETER &&
            text_after(frame->function, "Py_Initialize"))
            return true;
    }
    return false;
}

static uint64_t key_of_frame(const struct holders *holders, const struct frame *frame,
                             enum heap_kind kind)
{
    if (kind != HEAP_ALLOCATED)
        return frame_key(frame, RANK_FUNCTION) + kind;
    if (holders->key == HOLDER_MODULE)
        return frame_key(frame, RANK_MODULE);
    return frame_key(frame, holders->key == HOLDER_FUNCTION ? RANK_FUNCTION : RANK_LINE);
}

static uint64_t key_of_stack(const struct holders *holders, long stack, enum heap_kind kind)
{
    frame_path path = {0};
    holder_path(&holders->holdings->profile, stack, &path);
    uint64_t parts[2] = {0};
    array_each (frame, &path) {
        parts[1] = key_of_frame(holders, *frame, kind);
        parts[0] = hash_bytes(parts, sizeof parts);
    }
    array_free(&path);
    return parts[0];
}

static size_t position_of(struct holders *holders, struct holder holder)
{
    if (!map_number(&holders->positions, holder.key)) {
        *array_push(&holders->rows) = holder;
        map_set_number(&holders->positions, holder.key, holders->rows.count);
    }
    return map_number(&holders->positions, holder.key) - 1;
}

void holders_init(const struct holdings *holdings, enum holder_key key, struct holders *out)
{
    *out = (struct holders){holdings, key};
    out->of_stack = allocate(holdings->by_stack.count, sizeof *out->of_stack);
}

size_t holders_find(struct holders *holders, long stack)
{
    const struct holdings *holdings = holders->holdings;
    const struct profile *profile = &holdings->profile;
    struct stack_holder *known = &holders->of_stack[stack];
    if (known->position)
        return known->position - 1;
    struct place place = place_of_stack(profile, stack_without_allocator(profile, stack));
    /* Only a damaged file has a stack with no frame. */
    if (!place.frame)
        place.frame = profile_frame(profile, holdings->difference);
    if (is_python_startup(profile, stack))
        place = (struct place){profile_frame(profile, holdings->python_startup)};
    enum heap_kind kind = holdings->kinds.items[stack];
    uint64_t key = holders->key == HOLDER_STACK ? key_of_stack(holders, stack, kind)
                                                : key_of_frame(holders, place.frame, kind);
    struct holder holder = {key, place.frame, kind, .call = place.call, .stack = stack};
    *known = (struct stack_holder){position_of(holders, holder) + 1, place.frame, place.call};
    return known->position - 1;
}

void holders_note_size(struct holders *holders, long stack, double bytes)
{
    size_t position = holders_find(holders, stack);
    struct holder *holder = &holders->rows.items[position];
    if (!(bytes > holder->stack_bytes))
        return;
    holder->stack = stack;
    holder->stack_bytes = bytes;
    holder->frame = holders->of_stack[stack].frame;
    holder->call = holders->of_stack[stack].call;
}

/* To the holder and each of its callers, once even in a recursion. Libraries that lie between the
 * user's frames are passed over. */
static void add_totals(struct holders *holders, long stack, double bytes)
{
    size_t own = holders_find(holders, stack);
    holders->rows.items[own].total_bytes += bytes;
    if (holders->key == HOLDER_STACK)
        return;
    const struct frame *holding = holders->of_stack[stack].frame;
    frame_path path = {0};
    struct map counted = {0};
    holder_path(&holders->holdings->profile, stack, &path);
    map_set_number(&counted, own, 1);
    bool is_caller = false;
    array_each (frame, &path) {
        if (is_caller && (*frame)->is_own == holding->is_own && (*frame)->kind != FRAME_MARKER &&
            !frame_is_runtime_start(*frame)) {
            uint64_t key = key_of_frame(holders, *frame, HEAP_ALLOCATED);
            size_t caller = position_of(holders, (struct holder){key, *frame, .stack = stack});
            holders->rows.items[caller].total_bytes += map_number(&counted, caller) ? 0 : bytes;
            map_set_number(&counted, caller, 1);
        }
        is_caller |= *frame == holding;
    }
    map_deinit(&counted);
    array_free(&path);
}

static int by_size(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    int order = COMPARE(fabs(b->held.resident_bytes), fabs(a->held.resident_bytes));
    order = order ? order : COMPARE(b->held.allocated_bytes, a->held.allocated_bytes);
    order = order ? order : COMPARE(b->total_bytes, a->total_bytes);
    return order ? order : COMPARE(a->frame, b->frame);
}

void holders_at_peak(const struct holdings *holdings, enum holder_key key, struct holders *out)
{
    holders_init(holdings, key, out);
    for (long stack = 0; stack < (long)holdings->by_stack.count; stack++) {
        const struct held *held = &holdings->by_stack.items[stack];
        if (held->resident_bytes == 0 && held->allocated_bytes == 0)
            continue;
        size_t position = holders_find(out, stack);
        held_add(&out->rows.items[position].held, held);
        holders_note_size(out, stack, held->resident_bytes);
        add_totals(out, stack, held->resident_bytes);
    }
    array_sort(&out->rows, by_size);
}

void holders_deinit(struct holders *holders)
{
    array_free(&holders->rows);
    map_deinit(&holders->positions);
    free(holders->of_stack);
}

/* Where it has no name, its package or library stands for it. */
char *holder_call_name(const struct holder *holder, enum holder_key key)
{
    const struct frame *call = holder->call;
    if (!call)
        return NULL;
    if (frame_is_import(call) || (key != HOLDER_MODULE && !frame_is_unnamed(call)))
        return frame_plain_name(call);
    return text_slice(call->module, strcspn(call->module, call->kind == FRAME_PYTHON ? "/" : "."));
}

char *holder_describe(const struct holder *holder)
{
    if (holder->kind == HEAP_STATIC && holder->frame->kind != FRAME_MARKER)
        return text_format("the static array %s (%s)", holder->frame->function,
                           holder->frame->module);
    AUTO_FREE char *place = place_describe(&(struct place){holder->frame});
    AUTO_FREE char *call = holder_call_name(holder, HOLDER_LINE);
    return call ? text_format("%s, in %s", place, call) : text_copy(place);
}
