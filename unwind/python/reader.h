/* Reads one thread's Python stack, with its names. The agent does so in its signal handler and the
 * sampler from outside, so this allocates nothing, calls nothing in the interpreter, and follows
 * no pointer itself: the kernel does every read, and what comes back is checked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "unwind/python/layout.h"
#include "unwind/runtime_stack.h"

enum {
    PYTHON_DEPTH_LIMIT = 400,
    PYTHON_STACK_LIMIT_BYTES = 48 << 10,
    PYTHON_TEXT_LIMIT_BYTES = 1024,
    PYTHON_BATCH = 16,
    PYTHON_PIECE_BYTES = 288,
};

enum python_status {
    PYTHON_NOT_READ = RUNTIME_NOT_READ,
    PYTHON_WHOLE = RUNTIME_WHOLE,
    PYTHON_TRUNCATED = RUNTIME_TRUNCATED,
    PYTHON_TORN = RUNTIME_TORN,
    PYTHON_REFUSED = RUNTIME_REFUSED,
};

/* A stack is a list of these, innermost first, each followed by its function and its file as
 * NUL-terminated UTF-8. An empty file is the same as the one before. */
struct python_frame {
    /* On the outermost of the frames that one call of the evaluator runs: an address in that
     * call's part of the C stack. Always 0 before 3.11, where each frame has a call of its own. */
    uint64_t anchor;
    int32_t line, first_line;
};

/* An entry with this line and empty texts is no frame. It says that the interpreter was collecting
 * garbage, on any of its threads. */
enum { PYTHON_COLLECTING_LINE = -1 };

/* What is remembered of a thread between reads. Only `tid` must be set at first. */
struct python_thread {
    pid_t tid;
    pid_t inner_tid; /* as the thread knows it, in a container; 0 stands for `tid` */
    uint64_t handle; /* its pthread_t */
    uint64_t state;
    uint64_t instruction;  /* where it was interrupted, if it was */
    uint64_t newest_state; /* of all threads, when this one was last found to have none */
    unsigned skipped_searches;
};

struct python_piece {
    uint64_t address;
    size_t length; /* how much was read */
    unsigned char bytes[PYTHON_PIECE_BYTES];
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
    uint64_t last_file, window_address;
    size_t window_length, link_count;
    struct python_link {
        uint64_t code, instruction, anchor;
    } links[PYTHON_DEPTH_LIMIT];
    struct python_piece codes[PYTHON_BATCH], parts[3 * PYTHON_BATCH];
    unsigned char window[4096 + PYTHON_PIECE_BYTES];

    unsigned char stack[PYTHON_STACK_LIMIT_BYTES];
};

/* A thread that runs no Python has a whole stack of length 0. */
enum python_status python_read(struct python_reader *reader, const struct python *python,
                               struct python_thread *thread);

/* A hash of the thread's innermost frames and their instructions, for a few reads and no names. */
uint64_t python_place(struct python_reader *reader, const struct python *python,
                      struct python_thread *thread);

/* For the reader's own files. */
size_t python_fetch(struct python_reader *reader, uint64_t address, void *out, size_t length);
/* A field of an object's first bytes, or 0 if it lies outside them. */
uint64_t python_field(const struct python_reader *reader, const unsigned char *bytes, size_t length,
                      enum python_field field, size_t size);
/* The address of the thread's first Python frame, or 0. It also makes `python` the reader's. */
uint64_t python_outermost_frame(struct python_reader *reader, const struct python *python,
                                struct python_thread *thread);
/* NULL if the object is no text. It takes the place of `stack`. */
const char *python_read_text(struct python_reader *reader, uint64_t object);
/* Turns `links` into `stack`. */
enum python_status python_name_links(struct python_reader *reader);
