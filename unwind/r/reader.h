/* Reads the stack of R's one thread, with its names, as runtime.h asks of a reader. */
#pragma once

#include "unwind/r/functions.h"

enum {
    R_DEPTH_LIMIT = 400,
    R_STACK_LIMIT_BYTES = 32 << 10,
    R_READ_LIMIT = 8192, /* for one stack */
    R_MEMO_SLOTS = 127,
};

enum r_entry_kind {
    R_ENTRY_FUNCTION,
    R_ENTRY_EVAL,           /* of code in the global environment; it has no name */
    R_ENTRY_TOP_LEVEL,      /* ends a whole stack, unless R is part of another program */
    R_ENTRY_UNKNOWN_LAYOUT, /* is the only one */
};

/* A stack is a list of these, innermost first, each followed by its name, package and file as
 * NUL-terminated texts. */
struct r_entry {
    uint64_t anchor;
    int32_t line, first_line;
    uint64_t kind;
};

/* It remembers what it has looked up, by a hash of the process and of several objects' addresses.
 * Those are not all freed and used again in the same way for anything else. */
struct r_reader {
    /* Private. */
    struct r_runtime runtime;
    struct r_heap heap;
    uint64_t process; /* a hash, for which `heap.constants` and the next two hold */
    bool is_main_program;
    uint64_t engine;
    struct r_function_memo {
        uint64_t key;
        struct r_function function;
    } by_call[R_MEMO_SLOTS], by_definition[R_MEMO_SLOTS];
    struct r_span_memo {
        uint64_t key;
        struct r_span span;
    } spans[R_MEMO_SLOTS];
    size_t length;
    unsigned char stack[R_STACK_LIMIT_BYTES];
};

struct runtime_stack r_read(struct r_reader *reader, const struct r_runtime *runtime,
                            struct runtime_memory memory, pid_t pid);
uint64_t r_hash_stack(struct r_reader *reader, const struct r_runtime *runtime,
                      struct runtime_memory memory, pid_t pid);
