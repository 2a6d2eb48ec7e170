/* A code table names code that no symbols describe, and may say how to find its caller. Each kind
 * has a reader, with a row in tables.c. Readers are asked only about addresses that their module's
 * unwinding rules, if they have a module, do not cover. */
#pragma once

#include "unwind/frames.h"
#include "unwind/generated/index.h"
#include "unwind/generated/process.h"
#include "unwind/native/address_space.h"

struct code_query {
    struct address_space *space;
    const struct mapping *mapping;
    uint64_t address;                      /* as in struct native_frame */
    double time_s;                         /* on clock_now: when a thread was there */
    const struct indexed_function *callee; /* what it was calling, if an index has that; or NULL */
};

enum code_step {
    STEP_BY_CODE, /* by what the function's instructions do to the stack, or its frame pointer */
    STEP_BY_RULES,
    STEP_BY_SIZE,
    STEP_NOWHERE, /* it is the root */
};

/* A copy of an .eh_frame, and the entry in it that covers an address. */
struct loose_rules {
    const unsigned char *bytes;
    size_t length;
    uint64_t address, entry_address; /* in the process */
};

/* Its pointers last until the table is next asked. */
struct found_code {
    uint64_t start, end; /* of the function */
    enum code_step step;
    struct loose_rules rules;
    /* For STEP_BY_SIZE: from the stack pointer to where it was as the function began. With a link
     * register, the return address is at the stack pointer, or in that register if this is 0. */
    uint64_t frame_bytes;
    struct indexed_function *function; /* if the reader keeps an index; STEP_BY_RULES needs one */
    bool is_hidden;                    /* it only passes a call on, and is left out of stacks */
    bool is_wrapper;                   /* the same, but only while it calls other generated code */
};

struct code_reader {
    /* Makes one process's table, which may stay empty. `process` outlasts it. */
    void *(*open)(struct code_process *process);
    /* `out` starts all zero. */
    bool (*find)(void *table, const struct code_query *query, struct found_code *out);
    /* Appends the frames at an address that was found, innermost first. If it appends none, the
     * address is named as if there were no table. */
    void (*name)(void *table, const struct code_query *query, struct frame_pool *pool,
                 frame_list *out);
    void (*close)(void *table);
};

struct code_table {
    const struct code_reader *reader;
    void *state;
};
