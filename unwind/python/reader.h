/* Reads one thread's Python stack, with its names. The agent does so in its signal handler and the
 * sampler from outside, so this allocates nothing, calls nothing in the interpreter, and follows
 * no pointer itself: the kernel does every read, and what comes back is checked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "unwind/python/layout.h"
#include "unwind/runtime_stack.h"

enum {
    PYTHON_DEPTH_LIMIT = 400,
    PYTHON_STACK_LIMIT_BYTES = 48 << 10,
    PYTHON_TEXT_LIMIT_BYTES = 1024,
    PYTHON_BATCH = 24, /* different code objects */
    PYTHON_PIECES_PER_CODE = 6,
    PYTHON_PIECE_BYTES = 288,
    PYTHON_TABLE_PIECE_BYTES = 768,
    PYTHON_KNOWN_LINES = 4,
    PYTHON_PAGE_BYTES = 4096,
};

enum python_status {
    PYTHON_NOT_READ = RUNTIME_NOT_READ,
    PYTHON_WHOLE = RUNTIME_WHOLE,
    PYTHON_TRUNCATED = RUNTIME_TRUNCATED,
    PYTHON_TORN = RUNTIME_TORN,
    PYTHON_REFUSED = RUNTIME_REFUSED,
};

/* A stack is a list of these, innermost first, each followed by its function, its qualified name
 * and its file as NUL-terminated UTF-8. An empty qualified name is the same as the function, and an
 * empty file the same as the one before. */
struct python_frame {
    /* On the outermost of the frames that one call of the evaluator runs: an address in that
     * call's part of the C stack. Always 0 before 3.11, where each frame has a call of its own. */
    uint64_t anchor;
    int32_t line, first_line;
};

/* An entry with this line and empty texts is no frame. It says that the interpreter was collecting
 * garbage, on any of its threads. */
enum { PYTHON_COLLECTING_LINE = -1 };
/* Nor is one with either of these. Its function is the name of a task, and its first line the
 * position in the list of the frame that runs the task. */
enum { PYTHON_ASYNCIO_TASK_LINE = -2, PYTHON_DASK_TASK_LINE = -3 };

/* The types that were last met around asyncio's tasks. */
struct python_task_types {
    uint64_t task, coroutine, method, wrapper;
    uint32_t members; /* where such a task keeps its own; 0 if they are attributes */
};

/* What is remembered of a thread between reads. Only `tid` must be set at first. */
struct python_thread {
    pid_t tid;
    pid_t inner_tid;             /* as the thread knows it, in a container; 0 stands for `tid` */
    uint64_t handle;             /* its pthread_t */
    uint64_t state, guest_state; /* in the main interpreter, and in another */
    uint64_t stack_pointer;      /* at this read, or 0 if it is not known */
    uint64_t instruction;        /* where it was interrupted, if it was */
    uint64_t newest_state;       /* of all threads, when this one was last found to have none */
    unsigned skipped_searches;
    bool ignores_tasks; /* at this read */
    struct python_task_types task_types;
};

struct python_piece {
    uint64_t address;
    unsigned char *bytes;
    size_t length; /* how much is wanted, and then how much was read */
};

/* A frame, before it is named. */
struct python_link {
    uint64_t code, instruction, anchor;
    uint32_t copy;
    uint64_t frame;
};

/* One code object, and what it points to. */
struct python_code {
    struct python_piece *object, *name, *qualified_name, *file, *lines;
    struct python_piece *copy_address; /* of a thread's own copy of the instructions */
    uint32_t copy;
    uint64_t last_instruction; /* the furthest that any of its frames has come */
    /* Recursion comes back to the same few places. */
    struct python_known_line {
        uint64_t instruction;
        int32_t line;
    } known_lines[PYTHON_KNOWN_LINES];
    unsigned known_line_count;
};

/* Some of the memory around a frame, which may hold its callers too. */
struct python_window {
    uint64_t address;
    size_t length, uses;
};

/* Too large for a signal stack. */
struct python_reader {
    /* As process_vm_readv, but returning -errno. */
    ssize_t (*read)(void *context, const struct iovec *local, const struct iovec *remote,
                    size_t count);
    void *context;
    size_t length; /* of `stack` */

    /* Private. */
    struct python python;
    bool refused, in_prologue;
    uint64_t c_stack_low, c_stack_high, last_file;
    size_t link_count, code_count, piece_count, piece_bytes_used;
    struct python_window windows[3];
    struct python_code codes[PYTHON_BATCH];
    struct python_piece pieces[PYTHON_PIECES_PER_CODE * PYTHON_BATCH];
    struct python_link links[PYTHON_DEPTH_LIMIT];
    unsigned char piece_bytes[PYTHON_BATCH * (3 * PYTHON_PIECE_BYTES + PYTHON_TABLE_PIECE_BYTES)];
    unsigned char window_bytes[3][PYTHON_PAGE_BYTES + PYTHON_PIECE_BYTES];
    unsigned char scratch[4 * PYTHON_TEXT_LIMIT_BYTES];

    unsigned char stack[PYTHON_STACK_LIMIT_BYTES];
};

/* A thread that runs no Python has a whole stack of length 0. */
enum python_status python_read(struct python_reader *reader, const struct python *python,
                               struct python_thread *thread);

/* A hash of the thread's innermost frames and their instructions, for a few reads and no names. */
uint64_t python_place(struct python_reader *reader, const struct python *python,
                      struct python_thread *thread);

/* The address of the thread's first Python frame, or 0. It also makes `python` the reader's. */
uint64_t python_outermost_frame(struct python_reader *reader, const struct python *python,
                                struct python_thread *thread);

/* The rest is for the reader's own files. */

/* A field of an object's first bytes, or 0 if it lies outside them. */
static inline uint64_t python_field(const struct python_reader *reader, const unsigned char *bytes,
                                    size_t length, enum python_field field, size_t size)
{
    uint64_t value = 0;
    size_t offset = reader->python.layout.at[field];
    if (offset + size <= length)
        memcpy(&value, bytes + offset, size);
    return value;
}

/* memory.c */
/* Makes `python` the reader's, and forgets all that was read before. */
void python_begin(struct python_reader *reader, const struct python *python,
                  const struct python_thread *thread);
size_t python_fetch(struct python_reader *reader, uint64_t address, void *out, size_t length);
/* A field that is a pointer, or 0. */
uint64_t python_follow(struct python_reader *reader, uint64_t object, enum python_field field);
/* A frame's first `length` bytes, which last until the next read. */
const unsigned char *python_view_frame(struct python_reader *reader, uint64_t address,
                                       size_t *length);
/* Until the thread's handle and stack pointer are both known, no address is on its C stack. */
void python_find_c_stack(struct python_reader *reader, const struct python_thread *thread);
bool python_is_on_c_stack(const struct python_reader *reader, uint64_t address);
/* Whether those are the bytes of a frame that only marks a call of the evaluator. */
bool python_is_entry(const struct python_reader *reader, const unsigned char *bytes, size_t length);
/* For any other frame's bytes. It has no anchor. */
struct python_link python_link_of(const struct python_reader *reader, const unsigned char *bytes,
                                  size_t length);

/* states.c */
enum { PYTHON_STATE_LIMIT = 8 };

struct python_state {
    uint64_t address, next, interpreter;
    uint64_t frame;  /* the innermost */
    uint64_t cframe; /* in 3.11 and 3.12, what the innermost call of the evaluator keeps */
    uint64_t place;  /* an address in its part of the C stack, if the thread has several */
};

/* Innermost first, and only those that have a frame. Call python_begin first. */
size_t python_find_states(struct python_reader *reader, struct python_thread *thread,
                          struct python_state out[PYTHON_STATE_LIMIT]);

/* code.c */
/* False if the object is no text. `out` has PYTHON_TEXT_LIMIT_BYTES. */
bool python_copy_text(struct python_reader *reader, uint64_t object, char *out);
/* Turns `links` into `stack`. */
enum python_status python_name_links(struct python_reader *reader);
