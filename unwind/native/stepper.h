/* Applies the unwinding rules to a copy of a stack, through libunwind's remote interface. */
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
    bool recovered; /* a register had to be inferred */
};

/* Appends the frames from the capture's own outwards, and sets `end`. Returns a bit for each
 * register that the last step needed and the capture lacks. */
uint64_t stepper_follow(struct address_space *space, const struct capture *capture,
                        struct walk *out);

/* Where the rules say that a frame ends, and where it has saved two registers; or 0 if it has not.
 */
struct frame_layout {
    uint64_t end, frame_pointer_at, return_address_at;
};

/* Of the capture's own frame. */
bool stepper_layout(struct address_space *space, const struct capture *capture,
                    struct frame_layout *out);
