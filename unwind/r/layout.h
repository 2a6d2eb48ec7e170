/* Where one R keeps what a stack is made of. The sampler works it out, and hands it to the agent
 * through the ring, so no reader may trust it. */
#pragma once

#include <setjmp.h>
#include <stdint.h>

/* Exported variables. detect.c gives each one's name in R. Those before R_CONSTANT_COUNT point to
 * objects that are made as R starts, and never change. */
enum r_variable {
    R_NIL,
    R_GLOBAL_ENVIRONMENT,
    R_BASE_ENVIRONMENT,
    R_BASE_NAMESPACE,
    R_IN_BYTECODE, /* stands for the place in the source while bytecode runs */
    R_CONSTANT_COUNT,
    R_PLACE = R_CONSTANT_COUNT,
    R_IS_MAIN_PROGRAM,
    R_BESIDE_BYTECODE, /* lies near the bytecode engine's variables, which are not exported */
    R_VARIABLE_COUNT,
};

/* R keeps a list of these, innermost first: one for each call of a function, and others for loops
 * and cleanups. Its name for them is RCNTXT. */
struct r_context {
    uint64_t next;
    int32_t flags;
    sigjmp_buf jump;
    int32_t protected_count, depth;
    uint64_t arguments, function, caller_environment, call, environment;
    uint64_t unused[4];
    int32_t unused_flags[3];
    /* The bytecode that made the call, and a variable on the C stack that points into it. */
    uint64_t bytecode, counter;
    uint64_t tail[8]; /* differs between versions */
};

/* Indexes into a context's tail. */
struct r_layout {
    uint32_t promises, node_stack, place;
    /* From 4.4, bytecode calls bytecode with no new native frame. The counter then moves on, so the
     * tail starts with the offset of the call. */
    uint32_t has_inline_calls;
};

/* An interpreter in one process. */
struct r_runtime {
    uint64_t innermost_context; /* of the variable; 0: there is none */
    uint64_t variables[R_VARIABLE_COUNT];
    struct r_layout layout;
};
