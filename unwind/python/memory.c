/* The reader's view of the job's memory. Each piece that the kernel reads costs about a microsecond
 * whatever its length, so frames are read with their neighbours. */
#include <errno.h>

#include "unwind/python/reader.h"

enum {
    FRAME_BYTES = 128,
    FIRST_ENTRY_OWNER = 3, /* the frames that the evaluator keeps on the C stack */
    REFERENCE_TAG_BITS = 3,
};

enum { C_STACK_WINDOW, FIRST_WINDOW, SECOND_WINDOW, WINDOWS };

void python_begin(struct python_reader *reader, const struct python *python,
                  const struct python_thread *thread)
{
    memcpy(&reader->python, python, sizeof *python);
    reader->refused = reader->in_prologue = false;
    reader->length = reader->link_count = reader->last_file = 0;
    for (int i = 0; i < WINDOWS; i++)
        reader->windows[i] = (struct python_window){0};
    python_find_c_stack(reader, thread);
}

void python_find_c_stack(struct python_reader *reader, const struct python_thread *thread)
{
    /* A thread's pthread_t lies at the top of its stack. The main thread's lies elsewhere, and its
     * stack above all the others. */
    reader->c_stack_low = thread->stack_pointer;
    reader->c_stack_high = thread->handle > thread->stack_pointer ? thread->handle : UINT64_MAX;
    if (!thread->stack_pointer || !thread->handle)
        reader->c_stack_high = 0;
}

bool python_is_on_c_stack(const struct python_reader *reader, uint64_t address)
{
    return address >= reader->c_stack_low && address < reader->c_stack_high;
}

size_t python_fetch(struct python_reader *reader, uint64_t address, void *out, size_t length)
{
    ssize_t count = reader->read(reader->context, &(struct iovec){out, length},
                                 &(struct iovec){(void *)address, length}, 1);
    reader->refused |= count == -EPERM || count == -ENOSYS || count == -EACCES;
    return count > 0 ? (size_t)count : 0;
}

static bool holds_frame(const struct python_window *window, uint64_t address)
{
    uint64_t into = address - window->address;
    return into < window->length && window->length - into >= FRAME_BYTES;
}

/* On the C stack a frame's callers lie above it, and elsewhere, from 3.11, just below it. The
 * frames of generators lie apart, so they must not displace the window that serves the others. */
static int fill_window(struct python_reader *reader, uint64_t address)
{
    struct python_window *windows = reader->windows;
    uint64_t into_page = address % PYTHON_PAGE_BYTES, start = address, length = FRAME_BYTES;
    int chosen =
        windows[FIRST_WINDOW].uses <= windows[SECOND_WINDOW].uses ? FIRST_WINDOW : SECOND_WINDOW;
    if (reader->python.layout.minor >= 11 && python_is_on_c_stack(reader, address)) {
        chosen = C_STACK_WINDOW;
        if (PYTHON_PAGE_BYTES - into_page > length)
            length = PYTHON_PAGE_BYTES - into_page;
    } else if (reader->python.layout.minor >= 11) {
        start -= into_page;
        length += into_page;
    }
    windows[chosen] = (struct python_window){
        start, python_fetch(reader, start, reader->window_bytes[chosen], length), 0};
    return chosen;
}

const unsigned char *python_view_frame(struct python_reader *reader, uint64_t address,
                                       size_t *length)
{
    int index = 0;
    while (index < WINDOWS && !holds_frame(&reader->windows[index], address))
        index++;
    if (index == WINDOWS)
        index = fill_window(reader, address);
    struct python_window *window = &reader->windows[index];
    uint64_t into = address - window->address;
    window->uses++;
    *length = window->length > into ? window->length - into : 0;
    return reader->window_bytes[index] + into;
}

uint64_t python_follow(struct python_reader *reader, uint64_t object, enum python_field field)
{
    if (python_is_on_c_stack(reader, object) && reader->python.layout.at[field] < FRAME_BYTES - 8) {
        size_t length;
        const unsigned char *bytes = python_view_frame(reader, object, &length);
        return python_field(reader, bytes, length, field, 8);
    }
    uint64_t value = 0;
    size_t count = python_fetch(reader, object + reader->python.layout.at[field], &value, 8);
    return count == 8 ? value : 0;
}

bool python_is_entry(const struct python_reader *reader, const unsigned char *bytes, size_t length)
{
    return reader->python.layout.minor >= 12 &&
           python_field(reader, bytes, length, PYTHON_FRAME_ENTRY, 1) >= FIRST_ENTRY_OWNER;
}

struct python_link python_link_of(const struct python_reader *reader, const unsigned char *bytes,
                                  size_t length)
{
    const struct python_layout *layout = &reader->python.layout;
    struct python_link link = {
        python_field(reader, bytes, length, PYTHON_FRAME_CODE, 8) & ~(uint64_t)REFERENCE_TAG_BITS,
        layout->minor < 11 ? python_field(reader, bytes, length, PYTHON_FRAME_INSTRUCTION, 4)
                           : python_field(reader, bytes, length, PYTHON_FRAME_INSTRUCTION, 8)};
    if (layout->at[PYTHON_FRAME_COPY])
        link.copy = (uint32_t)python_field(reader, bytes, length, PYTHON_FRAME_COPY, 4);
    return link;
}
