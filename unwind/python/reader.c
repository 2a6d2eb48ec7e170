/* Follows a thread's chain of frames. */
#include "unwind/python/reader.h"

enum { PROLOGUE_BYTES = 512 };

static enum python_status follow_frames(struct python_reader *reader, struct python_state state)
{
    unsigned minor = reader->python.layout.minor;
    for (int steps = 0; state.frame; steps++) {
        if (reader->link_count == PYTHON_DEPTH_LIMIT || steps == 2 * PYTHON_DEPTH_LIMIT)
            return PYTHON_TRUNCATED;
        size_t length;
        const unsigned char *bytes = python_view_frame(reader, state.frame, &length);
        if (!length || state.frame % 8)
            return PYTHON_TORN;
        uint64_t previous = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
        struct python_link *link = &reader->links[reader->link_count];
        if (!python_is_entry(reader, bytes, length)) {
            *link = python_link_of(reader, bytes, length);
            link->frame = state.frame;
            reader->link_count++;
        } else if (reader->link_count && !link[-1].anchor) {
            link[-1].anchor = state.frame;
        }
        if (minor == 11 && python_field(reader, bytes, length, PYTHON_FRAME_ENTRY, 1)) {
            link->anchor = state.cframe;
            state.cframe = python_follow(reader, state.cframe, PYTHON_CFRAME_PREVIOUS);
            if (python_follow(reader, state.cframe, PYTHON_CFRAME_FRAME) != previous)
                return PYTHON_TORN;
        }
        state.frame = previous;
    }
    bool anchored =
        minor < 11 || !reader->link_count || reader->links[reader->link_count - 1].anchor;
    return anchored ? PYTHON_WHOLE : PYTHON_TORN;
}

/* A stripped interpreter has no symbol for its collector, so only its state can tell. */
static void note_collecting(struct python_reader *reader, uint64_t interpreter)
{
    const struct python_layout *layout = &reader->python.layout;
    const struct python_frame entry = {.line = PYTHON_COLLECTING_LINE};
    if (!layout->at[PYTHON_INTERPRETER_GC] ||
        reader->length + sizeof entry + 3 > sizeof reader->stack)
        return;
    uint64_t owner = layout->minor < 9 ? reader->python.runtime : interpreter;
    int32_t collecting = 0;
    python_fetch(reader,
                 owner + layout->at[PYTHON_INTERPRETER_GC] + layout->at[PYTHON_GC_COLLECTING],
                 &collecting, sizeof collecting);
    if (collecting != 1)
        return;
    memcpy(reader->stack + reader->length, &entry, sizeof entry);
    reader->length += sizeof entry;
    for (int text = 0; text < 3; text++)
        reader->stack[reader->length++] = '\0';
}

static enum python_status read_stack(struct python_reader *reader, struct python_thread *thread)
{
    struct python_state states[PYTHON_STATE_LIMIT];
    size_t count = python_find_states(reader, thread, states);
    enum python_status status = PYTHON_WHOLE;
    for (size_t i = 0; status == PYTHON_WHOLE && i < count; i++)
        status = follow_frames(reader, states[i]);
    enum python_status naming = status == PYTHON_TORN ? status : python_name_links(reader);
    if (reader->refused)
        status = PYTHON_REFUSED;
    else if (naming != PYTHON_WHOLE)
        status = naming;
    if (status == PYTHON_TORN || status == PYTHON_REFUSED)
        reader->length = 0;
    if (count && reader->length && thread->instruction)
        note_collecting(reader, states[0].interpreter);
    return status;
}

enum python_status python_read(struct python_reader *reader, const struct python *python,
                               struct python_thread *thread)
{
    python_begin(reader, python, thread);
    enum python_status status = read_stack(reader, thread);
    if (reader->length || status == PYTHON_REFUSED ||
        thread->instruction - python->evaluator >= PROLOGUE_BYTES)
        return status;
    python_begin(reader, python, thread);
    reader->in_prologue = true;
    return read_stack(reader, thread);
}

uint64_t python_place(struct python_reader *reader, const struct python *python,
                      struct python_thread *thread)
{
    enum { PLACE_FRAMES = 8 };
    python_begin(reader, python, thread);
    struct python_state states[PYTHON_STATE_LIMIT];
    uint64_t hash = python->runtime;
    uint64_t frame = python_find_states(reader, thread, states) ? states[0].frame : 0;
    for (int steps = 0; frame && steps < PLACE_FRAMES; steps++) {
        size_t length;
        const unsigned char *bytes = python_view_frame(reader, frame, &length);
        if (!python_is_entry(reader, bytes, length)) {
            struct python_link link = python_link_of(reader, bytes, length);
            hash = (hash * 1000003 + link.code) * 1000003 + link.instruction;
        }
        frame = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
    }
    return hash;
}

uint64_t python_outermost_frame(struct python_reader *reader, const struct python *python,
                                struct python_thread *thread)
{
    python_begin(reader, python, thread);
    struct python_state states[PYTHON_STATE_LIMIT];
    size_t count = python_find_states(reader, thread, states);
    uint64_t outermost = 0, frame = count ? states[count - 1].frame : 0;
    for (int steps = 0; frame && steps < 4 * PYTHON_DEPTH_LIMIT; steps++) {
        size_t length;
        const unsigned char *bytes = python_view_frame(reader, frame, &length);
        if (!python_is_entry(reader, bytes, length))
            outermost = frame;
        frame = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
    }
    return frame ? 0 : outermost;
}
