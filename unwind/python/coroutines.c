#include "unwind/python/coroutines.h"

enum kind { KIND_GENERATOR = 1, KIND_WRAPPER, KIND_OTHER };

enum {
    WRAPPED = 16,
    /* Before 3.11. */
    GENERATOR_FRAME = 16,
    FRAME_STACK_TOP = 72,
    FRAME_STACK_DEPTH = 80,
    /* Where the stack begins in 3.10; its depth until 3.13; and then its top. */
    FRAME_STACK = 64,
};

static enum kind classify(struct python_reader *reader, uint64_t type)
{
    static const struct {
        const char *name;
        enum kind kind;
    } known[] = {
        {"coroutine", KIND_GENERATOR},           {"generator", KIND_GENERATOR},
        {"async_generator", KIND_GENERATOR},     {"coroutine_wrapper", KIND_WRAPPER},
        {"async_generator_asend", KIND_WRAPPER}, {"async_generator_athrow", KIND_WRAPPER},
        {"anext_awaitable", KIND_WRAPPER},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (python_type_is_named(reader, type, known[i].name))
            return known[i].kind;
    return KIND_OTHER;
}

static enum kind kind_of(struct python_reader *reader, struct map *kinds, uint64_t object)
{
    uint64_t type = python_type(reader, object);
    if (!map_number(kinds, type))
        map_set_number(kinds, type, classify(reader, type));
    return (enum kind)map_number(kinds, type);
}

static uint64_t frame_of(struct python_reader *reader, uint64_t generator)
{
    const struct python_layout *layout = &reader->python.layout;
    if (layout->minor < 11)
        return python_word(reader, generator + GENERATOR_FRAME);
    return generator + python_extra_header_bytes(layout) + (layout->minor == 11 ? 80 : 72);
}

/* The address after the last item on a suspended frame's stack. */
static uint64_t stack_end(struct python_reader *reader, uint64_t frame)
{
    unsigned minor = reader->python.layout.minor;
    if (minor < 10)
        return python_word(reader, frame + FRAME_STACK_TOP);
    uint64_t stack = python_word(reader, frame + FRAME_STACK);
    if (minor == 10)
        return stack + 8 * (uint64_t)(uint32_t)python_word(reader, frame + FRAME_STACK_DEPTH);
    return minor < 14 ? python_locals(reader, frame) + 8 * (uint64_t)(uint32_t)stack : stack;
}

/* What a frame awaits is on top of its stack, and from 3.15 just below the top. */
static uint64_t awaited_by(struct python_reader *reader, uint64_t frame)
{
    size_t depth = reader->python.layout.minor < 15 ? 1 : 2;
    return python_reference(reader, stack_end(reader, frame) - 8 * depth);
}

static void reverse_links(struct python_reader *reader)
{
    for (size_t low = 0, high = reader->link_count; low + 1 < high; low++, high--) {
        struct python_link outer = reader->links[low];
        reader->links[low] = reader->links[high - 1];
        reader->links[high - 1] = outer;
    }
}

void coroutine_follow(struct python_reader *reader, struct map *kinds, uint64_t coroutine)
{
    enum { FRAME_BYTES = 128 };
    reader->link_count = 0;
    for (int steps = 0; coroutine && steps < PYTHON_DEPTH_LIMIT; steps++) {
        enum kind kind = kind_of(reader, kinds, coroutine);
        if (kind == KIND_WRAPPER) {
            coroutine = python_member(reader, coroutine, WRAPPED);
            continue;
        }
        uint64_t frame = kind == KIND_GENERATOR ? frame_of(reader, coroutine) : 0;
        unsigned char bytes[FRAME_BYTES];
        size_t length = frame ? python_fetch(reader, frame, bytes, sizeof bytes) : 0;
        if (!length)
            break;
        struct python_link *link = &reader->links[reader->link_count++];
        *link = python_link_of(reader, bytes, length);
        link->frame = frame;
        coroutine = awaited_by(reader, frame);
    }
    reverse_links(reader);
}
