/* What one instruction does to the stack, and where control goes next. Each architecture has a
 * source file for this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
    FLOW_ON,
    FLOW_CALL,
    FLOW_BRANCH, /* to `distance`, or on */
    FLOW_JUMP,
    FLOW_JUMP_BY_POINTER,
    FLOW_RETURN,
    FLOW_TRAP,
};

enum stack_change {
    STACK_MOVED,              /* by `stack_bytes`, which is mostly 0 */
    STACK_FROM_FRAME_POINTER, /* it is now that plus `stack_bytes` */
    STACK_LOST,               /* as when it is aligned, or an array of some size is made */
};

struct instruction_effect {
    size_t bytes;
    enum flow flow;
    int64_t distance; /* from the instruction's start */
    enum stack_change stack;
    int64_t stack_bytes;
    /* Each `_at` is from the stack pointer as the instruction leaves it. */
    bool stores_frame_pointer, stores_link, sets_frame_pointer, loads_frame_pointer;
    int64_t frame_pointer_at, link_at;
};

/* False if the bytes are no whole instruction. */
bool arch_instruction_effect(const unsigned char *code, size_t length,
                             struct instruction_effect *out);
