/* Finds a thread's states. It has one in each interpreter whose code it is running. */
#include "unwind/arch/arch.h"
#include "unwind/python/reader.h"

enum {
    INTERPRETER_LIMIT = 256,
    THREAD_LIMIT = 4096,
    SEARCH_EVERY = 16,
    STEP_LIMIT = 4 * PYTHON_DEPTH_LIMIT,
    STACK_SEARCH_BYTES = 128 << 10,
};

/* Returns whether it carries the thread's id. */
static bool read_state(struct python_reader *reader, uint64_t address, struct python_thread *thread,
                       struct python_state *out)
{
    unsigned char bytes[PYTHON_PIECE_BYTES];
    size_t length = python_fetch(reader, address, bytes, sizeof bytes);
    uint64_t handle = python_field(reader, bytes, length, PYTHON_THREAD_ID, 8);
    *out =
        (struct python_state){address, python_field(reader, bytes, length, PYTHON_THREAD_NEXT, 8),
                              python_field(reader, bytes, length, PYTHON_THREAD_INTERPRETER, 8),
                              python_field(reader, bytes, length, PYTHON_THREAD_FRAME, 8)};
    if (!thread->handle && handle) {
        pid_t tid = reader->python.layout.minor < 11
                        ? 0
                        : (pid_t)python_field(reader, bytes, length, PYTHON_THREAD_NATIVE_ID, 4);
        pid_t wanted = thread->inner_tid ? thread->inner_tid : thread->tid;
        /* Some versions keep the parent's id after a fork. */
        if (tid != wanted)
            python_fetch(reader, handle + ARCH_PTHREAD_TID_OFFSET, &tid, sizeof tid);
        thread->handle = tid == wanted ? handle : 0;
    }
    return handle && handle == thread->handle;
}

/* Finishes reading a state. One that is being made for a new thread carries its maker's id at
 * first, but no frame. */
static bool find_frame(struct python_reader *reader, struct python_state *state)
{
    unsigned minor = reader->python.layout.minor;
    if (minor == 11 || minor == 12) {
        state->cframe = state->frame;
        /* A new call of the evaluator is announced a moment before it has a frame. */
        if (reader->in_prologue)
            state->cframe = python_follow(reader, state->cframe, PYTHON_CFRAME_PREVIOUS);
        state->frame = python_follow(reader, state->cframe, PYTHON_CFRAME_FRAME);
    }
    if (!state->frame)
        return false;
    /* From 3.15 every state ends in a frame of its own, which lies within it. */
    bool is_within_state = minor >= 15 && state->frame - state->address <= PYTHON_PAGE_BYTES / 4;
    return !is_within_state || python_follow(reader, state->frame, PYTHON_FRAME_PREVIOUS);
}

static bool is_in_use(struct python_reader *reader, uint64_t address, struct python_thread *thread,
                      struct python_state *out)
{
    return address && read_state(reader, address, thread, out) && find_frame(reader, out);
}

/* New interpreters come first, so the main one is the last. */
static uint64_t main_interpreter(struct python_reader *reader, uint64_t interpreter)
{
    for (int i = 0; interpreter && i < INTERPRETER_LIMIT; i++) {
        uint64_t next = python_follow(reader, interpreter, PYTHON_INTERPRETER_NEXT);
        if (!next)
            return interpreter;
        interpreter = next;
    }
    return 0;
}

static bool find_in_main(struct python_reader *reader, struct python_thread *thread,
                         uint64_t newest_interpreter, struct python_state *out)
{
    if (is_in_use(reader, thread->state, thread, out))
        return true;
    uint64_t interpreter = main_interpreter(reader, newest_interpreter);
    uint64_t first =
        interpreter ? python_follow(reader, interpreter, PYTHON_INTERPRETER_THREADS) : 0;
    int visited = 0;
    for (uint64_t state = first; state && visited++ < THREAD_LIMIT; state = out->next) {
        if (is_in_use(reader, state, thread, out)) {
            thread->state = state;
            return true;
        }
        /* New states come first, so a library's worker need not search a long list each time. */
        if (visited == SEARCH_EVERY && first == thread->newest_state &&
            ++thread->skipped_searches % SEARCH_EVERY)
            return false;
    }
    thread->newest_state = first;
    return false;
}

static uint64_t find_on_c_stack(struct python_reader *reader, uint64_t wanted)
{
    uint64_t address = reader->c_stack_low;
    while (python_is_on_c_stack(reader, address) &&
           address - reader->c_stack_low < STACK_SEARCH_BYTES) {
        size_t length = python_fetch(reader, address, reader->scratch, sizeof reader->scratch);
        for (size_t at = 0; at + sizeof wanted <= length; at += sizeof wanted) {
            uint64_t word;
            memcpy(&word, reader->scratch + at, sizeof word);
            if (word == wanted && python_is_on_c_stack(reader, address + at))
                return address + at;
        }
        if (length < sizeof reader->scratch)
            break;
        address += length;
    }
    return 0;
}

/* 0 if it has none on this thread's. Before 3.11 nothing points to the C stack; but the outermost
 * frame's address is saved there, since its caller has yet to release it. */
static uint64_t place_on_c_stack(struct python_reader *reader, const struct python_state *state)
{
    unsigned minor = reader->python.layout.minor;
    if (minor == 11 || minor == 12)
        return python_is_on_c_stack(reader, state->cframe) ? state->cframe : 0;
    uint64_t frame = state->frame;
    for (int steps = 0; frame && steps < STEP_LIMIT; steps++) {
        size_t length;
        const unsigned char *bytes = python_view_frame(reader, frame, &length);
        if (python_is_entry(reader, bytes, length))
            return frame;
        uint64_t previous = python_field(reader, bytes, length, PYTHON_FRAME_PREVIOUS, 8);
        if (!previous && minor < 11)
            return find_on_c_stack(reader, frame);
        frame = previous;
    }
    return 0;
}

/* Until 3.12 a sub-interpreter's oldest state is lent to whichever thread runs code in it, and
 * keeps its maker's id. */
static bool may_be_lent(const struct python_reader *reader, const struct python_state *state)
{
    return reader->python.layout.minor <= 12 && !state->next;
}

static bool find_in_other(struct python_reader *reader, struct python_thread *thread,
                          uint64_t interpreter, bool has_other_state, struct python_state *out)
{
    uint64_t state = python_follow(reader, interpreter, PYTHON_INTERPRETER_THREADS);
    for (int visited = 0; state && visited < THREAD_LIMIT; visited++, state = out->next) {
        bool has_id = read_state(reader, state, thread, out);
        if (may_be_lent(reader, out) && (reader->c_stack_high || has_other_state))
            return find_frame(reader, out) && place_on_c_stack(reader, out);
        if (has_id && find_frame(reader, out)) {
            thread->guest_state = may_be_lent(reader, out) ? 0 : state;
            return true;
        }
    }
    return false;
}

static size_t add_others(struct python_reader *reader, struct python_thread *thread,
                         uint64_t interpreter, struct python_state *states, size_t count)
{
    uint64_t known = 0;
    if (is_in_use(reader, thread->guest_state, thread, &states[count]) &&
        !may_be_lent(reader, &states[count]))
        known = states[count].interpreter;
    struct python_state remembered = states[count];
    for (int i = 0; i < INTERPRETER_LIMIT && count < PYTHON_STATE_LIMIT; i++) {
        uint64_t next = python_follow(reader, interpreter, PYTHON_INTERPRETER_NEXT);
        if (!next)
            break;
        if (interpreter == known)
            states[count++] = remembered;
        else if (find_in_other(reader, thread, interpreter, count > 0, &states[count]))
            count++;
        interpreter = next;
    }
    return count;
}

/* False if their order cannot be told. */
static bool put_in_order(struct python_reader *reader, struct python_state *states, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        states[i].place = place_on_c_stack(reader, &states[i]);
        if (!states[i].place)
            return false;
    }
    for (size_t i = 1; i < count; i++) {
        struct python_state moved = states[i];
        size_t at = i;
        for (; at > 0 && states[at - 1].place > moved.place; at--)
            states[at] = states[at - 1];
        states[at] = moved;
    }
    return true;
}

size_t python_find_states(struct python_reader *reader, struct python_thread *thread,
                          struct python_state out[PYTHON_STATE_LIMIT])
{
    uint64_t newest = python_follow(reader, reader->python.runtime, PYTHON_RUNTIME_INTERPRETERS);
    size_t in_main = find_in_main(reader, thread, newest, out) ? 1 : 0;
    if (!newest || (in_main && out->interpreter == newest))
        return in_main;
    /* From outside, the thread's handle may only now be known. */
    python_find_c_stack(reader, thread);
    out[in_main] = (struct python_state){0};
    size_t count = add_others(reader, thread, newest, out, in_main);
    if (count > 1 && reader->in_prologue)
        return 0;
    return count < 2 || put_in_order(reader, out, count) ? count : in_main;
}
