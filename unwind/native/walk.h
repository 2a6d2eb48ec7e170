/* Unwinds a copy of a stack with libunwind's remote interface. Where the rules run out, it stops
 * and says so: it never guesses. */
#pragma once

#include "unwind/native/space.h"

enum { DEPTH_LIMIT = 1024 };

struct capture {
    uint64_t registers[REGISTER_COUNT];
    uint32_t known_registers; /* a bit for each */
    uint64_t stack_address;
    const unsigned char *stack;
    size_t stack_length;
    bool only_permanent; /* taken during a dlclose, when no other mapping can be trusted */
};

struct native_frame {
    const struct mapping *mapping; /* lasts until the space changes */
    uint64_t address;              /* within the call instruction, except in an interrupted frame */
    uint64_t stack_pointer;        /* its variables lie from here to its caller's */
    bool is_signal_return;
};

enum walk_end {
    WALK_ROOT,
    WALK_TRUNCATED, /* the copy, or the limit on depth, ran out */
    WALK_UNMAPPED,  /* an address lies in no known mapping */
    WALK_FAILED,
};

struct walk {
    ARRAY(struct native_frame) frames; /* innermost first */
    enum walk_end end;
    bool recovered; /* a frame pointer had to be inferred */
};

/* Replaces what `out` held. */
void walk_stack(struct space *space, const struct capture *capture, struct walk *out);
void walk_release(struct space *space);

/* A word of the copy. */
bool capture_word(const struct capture *capture, uint64_t address, uint64_t *out);
