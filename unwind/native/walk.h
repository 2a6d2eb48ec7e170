/* Unwinds a copy of a stack with libunwind's remote interface. Where the rules run out, it stops
 * and says so: it never guesses. */
#pragma once

#include "unwind/native/address_space.h"
#include "unwind/native/capture.h"

enum { DEPTH_LIMIT = 1024 };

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
void walk_stack(struct address_space *space, const struct capture *capture, struct walk *out);
