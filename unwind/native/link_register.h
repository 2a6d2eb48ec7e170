/* Finds the caller of the innermost function, where a call leaves its return address in a register.
 *
 * A function that calls nothing need never save that register, and the kernel does not show it for
 * a blocked thread. But the caller has saved its own return address. That names a function, which
 * must have a call of the innermost one, and rules that save the address at just that place.
 *
 * A running thread has the register, but the linker's stubs and the vDSO have no rules. */
#pragma once

#include "unwind/native/address_space.h"
#include "unwind/native/capture.h"

struct leaf_caller {
    struct capture capture; /* as it was at the call */
    bool is_inferred;
    bool is_one_further; /* the caller is unknown, and this is its caller */
    /* The function's start, if it is not known which of several calls was made. */
    uint64_t stand_in_address;
};

/* `leaf` is the frame that could not be stepped from. False unless the evidence is good. */
bool link_register_find_caller(struct address_space *space, const struct capture *capture,
                               const struct native_frame *leaf, struct leaf_caller *out);
