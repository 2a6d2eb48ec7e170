/* A process's generated code that no table names. If it is Java's, Node's or Julia's, a warning
 * says how to get names.
 *
 * Java writes its map only as it exits. Until then each of its addresses has a *late frame*, a
 * marker of its own that is recorded like any frame, so that no sample has to be held back. */
#pragma once

#include "unwind/generated/code_table.h"

/* Set `process`, and the rest to zero. */
struct unnamed_code {
    struct code_process *process;
    bool some_is_named;

    const struct jit_runtime *runtime; /* or NULL */
    double surveyed_s;
    bool is_under_jit, awaits_map;
    unsigned long last_call, stacks;
    struct frame_pool *pool;
    struct map late_frames; /* by address */
};

NEVER_NULL const struct frame *unnamed_frame(struct unnamed_code *code,
                                             const struct native_frame *native,
                                             struct frame_pool *pool);
/* Gives the late frames their names, tells the listener of each, and forgets them. */
void unnamed_settle(struct unnamed_code *code);
