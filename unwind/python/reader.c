/* Finds a thread's state, and follows its chain of frames. */
#include "unwind/python/reader.h"

#include <errno.h>
#include <string.h>

#include "unwind/arch/arch.h"

enum {
    INTERPRETER_LIMIT = 64,
    THREAD_LIMIT = 4096,
    SEARCH_EVERY = 16,
    FRAME_BYTES = 128,
    PAGE_BYTES = 4096,
    FIRST_ENTRY_OWNER = 3, /* the frames that the evaluator keeps on the C stack */
    REFERENCE_TAG_BITS = 3,
    PROLOGUE_BYTES = 512,
};

size_t python_fetch(struct python_reader *reader, uint64_t address, void *out, size_t length)
{
    ssize_t count = reader->read(reader->context, &(struct iovec){out, length},
                                 &(struct iovec){(void *)address, length}, 1);
    reader->refused |= count == -EPERM || count == -ENOSYS || count == -EACCES;
    return count > 0 ? (size_t)count : 0;
}

uint64_t python_field(const struct python_reader *reader, const unsigned char *bytes, size_t length,
                      enum python_field field, size_t size)
{
    uint64_t value = 0;
    size_t offset = reader->python.layout.at[field];
    if (offset + size <= length)
        memcpy(&value, bytes + offset, size);
    return value;
}

static uint64_t follow(struct python_reader *reader, uint64_t object, enum python_field field)
{
    uint64_t value = 0;
    return python_fetch(reader, object + reader->python.layout.at[field], &value, 8) == 8 ? value
                                                                                          : 0;
}

struct state {
    uint64_t next, frame, interpreter, cframe;
};

/* Whether it is the thread's, and in use. A state that is being made for a new thread carries its
 * maker's id at first, but no frame. */
static bool read_state(struct python_reader *reader, uint64_t address, struct python_thread *thread,
                       struct state *out)
{
    unsigned char bytes[PYTHON_PIECE_BYTES];
    size_t length = python_fetch(reader, address, bytes, sizeof bytes);
    unsigned minor = reader->python.layout.minor;
    uint64_t handle = python_field(reader, bytes, length, PYTHON_THREAD_ID, 8);
    *out = (struct state){python_field(reader, bytes, length, PYTHON_THREAD_NEXT, 8),
                          python_field(reader, bytes, length, PYTHON_THREAD_FRAME, 8),
                          python_field(reader, bytes, length, PYTHON_THREAD_INTERPRETER, 8)};
    if (!thread->handle && handle) {
        pid_t tid =
            minor < 11 ? 0 : (pid_t)python_field(reader, bytes, length, PYTHON_THREAD_NATIVE_ID, 4);
        pid_t wanted = thread->inner_tid ? thread->inner_tid : thread->tid;
        /* Some versions keep the parent's id after a fork. */
        if (tid != wanted)
            python_fetch(reader, handle + ARCH_PTHREAD_TID_OFFSET, &tid, sizeof tid);
        thread->handle = tid == wanted ? handle : 0;
    }
    if (!handle || handle != thread->handle)
        return false;
    if (minor == 11 || minor == 12) {
        out->cframe = out->frame;
        /* A new call of the evaluator is announced a moment before it has a frame. */
        if (reader->in_prologue)
            out->cframe = follow(reader, out->cframe, PYTHON_CFRAME_PREVIOUS);
        out->frame = follow(reader, out->cframe, PYTHON_CFRAME_FRAME);
    }
    if (!out->frame)
        return false;
    /* From 3.15 every state ends in a frame of its own, which lies within it. */
    bool is_within_state = minor >= 15 && out->frame - address <= PAGE_BYTES / 4;
    return !is_within_state || follow(reader, out->frame, PYTHON_FRAME_PREVIOUS);
}

static bool find_state(struct python_reader *reader, struct python_thread *thread,
                       struct state *out)
{
    if (thread->state && read_state(reader, thread->state, thread, out))
        return true;
    uint64_t interpreter = follow(reader, reader->python.runtime, PYTHON_RUNTIME_INTERPRETERS);
    for (int i = 0, visited = 0; interpreter && i < INTERPRETER_LIMIT; i++) {
        uint64_t first = follow(reader, interpreter, PYTHON_INTERPRETER_THREADS);
        for (uint64_t state = first; state && visited++ < THREAD_LIMIT; state = out->next) {
            if (read_state(reader, state, thread, out)) {
                thread->state = state;
                return true;
            }
            /* New states come first, so a library's worker need not search a long list each time.
             */
            if (visited == SEARCH_EVERY && first == thread->newest_state &&
                ++thread->skipped_searches % SEARCH_EVERY)
                return false;
        }
        if (i == 0)
            thread->newest_state = first;
        interpreter = follow(reader, interpreter, PYTHON_INTERPRETER_NEXT);
    }
    return false;
}

/* From 3.11 a frame's callers lie just below it, so one read serves many. */
static const unsigned char *view_frame(struct python_reader *reader, uint64_t address,
                                       size_t *length)
{
    uint64_t into = address - reader->window_address;
    if (into >= reader->window_length || reader->window_length - into < FRAME_BYTES) {
        into = reader->python.layout.minor < 11 ? 0 : address % PAGE_BYTES;
        reader->window_address = address - into;
        reader->window_length =
            python_fetch(reader, address - into, reader->window, into + FRAME_BYTES);
    }
    *length = reader->window_length > into ? reader->window_length - into : 0;
    return reader->window + into;
}

static enum python_status follow_frames(struct python_reader *reader, struct state state)
{
    unsigned minor = reader->python.layout.minor;
    for (int steps = 0; state.frame; steps++) {
        if (reader->link_count == PYTHON_DEPTH_LIMIT || steps == 2 * PYTHON_DEPTH_LIMIT)
            return PYTHON_TRUNCATED;
        size_t length;
        const unsigned char *bytes = view_frame(reader, state.frame, &length);
        if (!length || state.frame % 8)
            return PYTHON_TORN;
        uint64_t entry =
            minor < 11 ? 0 : python_field(reader, bytes, length, PYTHON_FRAME_ENTRY, 1);
        uint64_t previous = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
        struct python_link *link = &reader->links[reader->link_count];
        if (minor < 12 || entry < FIRST_ENTRY_OWNER) {
            *link = (struct python_link){
                python_field(reader, bytes, length, PYTHON_FRAME_CODE, 8) &
                    ~(uint64_t)REFERENCE_TAG_BITS,
                python_field(reader, bytes, length, PYTHON_FRAME_INSTRUCTION, minor < 11 ? 4 : 8)};
            reader->link_count++;
        } else if (reader->link_count && !link[-1].anchor) {
            link[-1].anchor = state.frame;
        }
        if (minor == 11 && entry) {
            link->anchor = state.cframe;
            state.cframe = follow(reader, state.cframe, PYTHON_CFRAME_PREVIOUS);
            if (follow(reader, state.cframe, PYTHON_CFRAME_FRAME) != previous)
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
        reader->length + sizeof entry + 2 > sizeof reader->stack)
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
    reader->stack[reader->length++] = '\0';
    reader->stack[reader->length++] = '\0';
}

static enum python_status read_stack(struct python_reader *reader, struct python_thread *thread)
{
    reader->refused = false;
    reader->length = reader->link_count = reader->window_length = reader->last_file = 0;
    struct state state = {0};
    enum python_status status =
        find_state(reader, thread, &state) ? follow_frames(reader, state) : PYTHON_WHOLE;
    enum python_status naming = status == PYTHON_TORN ? status : python_name_links(reader);
    if (reader->refused)
        status = PYTHON_REFUSED;
    else if (naming != PYTHON_WHOLE)
        status = naming;
    if (status == PYTHON_TORN || status == PYTHON_REFUSED)
        reader->length = 0;
    if (reader->length && thread->instruction)
        note_collecting(reader, state.interpreter);
    return status;
}

enum python_status python_read(struct python_reader *reader, const struct python *python,
                               struct python_thread *thread)
{
    memcpy(&reader->python, python, sizeof *python);
    reader->in_prologue = false;
    enum python_status status = read_stack(reader, thread);
    reader->in_prologue = thread->instruction - python->evaluator < PROLOGUE_BYTES;
    if (reader->in_prologue && !reader->length && status != PYTHON_REFUSED)
        return read_stack(reader, thread);
    return status;
}

uint64_t python_place(struct python_reader *reader, const struct python *python,
                      struct python_thread *thread)
{
    enum { PLACE_FRAMES = 8 };
    memcpy(&reader->python, python, sizeof *python);
    reader->in_prologue = false;
    reader->window_length = 0;
    struct state state;
    uint64_t hash = python->runtime;
    if (!find_state(reader, thread, &state))
        return hash;
    for (int steps = 0; state.frame && steps < PLACE_FRAMES; steps++) {
        size_t length;
        const unsigned char *bytes = view_frame(reader, state.frame, &length);
        bool is_old = python->layout.minor < 11;
        if (python->layout.minor < 12 ||
            python_field(reader, bytes, length, PYTHON_FRAME_ENTRY, 1) < FIRST_ENTRY_OWNER) {
            hash = hash * 1000003 + python_field(reader, bytes, length, PYTHON_FRAME_CODE, 8);
            hash = hash * 1000003 +
                   python_field(reader, bytes, length, PYTHON_FRAME_INSTRUCTION, is_old ? 4 : 8);
        }
        state.frame = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
    }
    return hash;
}

uint64_t python_outermost_frame(struct python_reader *reader, const struct python *python,
                                struct python_thread *thread)
{
    memcpy(&reader->python, python, sizeof *python);
    reader->in_prologue = false;
    reader->window_length = 0;
    struct state state;
    if (!find_state(reader, thread, &state))
        return 0;
    uint64_t outermost = 0;
    for (int steps = 0; state.frame && steps < 4 * PYTHON_DEPTH_LIMIT; steps++) {
        size_t length;
        const unsigned char *bytes = view_frame(reader, state.frame, &length);
        if (python->layout.minor < 12 ||
            python_field(reader, bytes, length, PYTHON_FRAME_ENTRY, 1) < FIRST_ENTRY_OWNER)
            outermost = state.frame;
        state.frame = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
    }
    return state.frame ? 0 : outermost;
}
