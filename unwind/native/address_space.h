/* What code lies where in one process. */
#pragma once

#include "proc/base/cursor.h"
#include "unwind/native/module_cache.h"

struct address_space {
    pid_t pid;
    struct module_cache *module_cache;
    ARRAY(struct mapping) mappings; /* sorted, and none overlaps */
    struct unw_addr_space *rules;   /* libunwind's cache; the walker makes it */
    bool rules_stale;
    double rules_since_s; /* generated code that was replaced by then is not in that cache */
    unsigned changes;     /* rises whenever a mapping is added */
    struct interpreters *interpreters; /* what interpreter.c found at `interpreter_changes` */
    struct code_tables *code_tables;   /* made and released by generated/tables.c */
    unsigned interpreter_changes;
    bool interpreter_is_stale; /* a module that it may point to is gone */
};

/* A frame, by its place in an address space. */
struct native_frame {
    const struct mapping *mapping; /* lasts until the space changes */
    uint64_t address;              /* within the call instruction, except in an interrupted frame */
    uint64_t stack_pointer;        /* its variables lie from here to its caller's */
    bool is_signal_return;
    bool caller_is_unknown; /* so the next frame is its caller's caller */
    bool is_hidden;
    const struct code_table *table; /* that knows the address, or NULL */
    struct address_space *space;
    double time_s; /* on clock_now */
};

void address_space_deinit(struct address_space *space);
/* Drops what has been worked out, after a fault. */
void address_space_distrust(struct address_space *space);
/* For the child of a fork. */
void address_space_copy(struct address_space *to, const struct address_space *from);
/* Adds the modules of a RECORD_MODULES. */
void address_space_add_modules(struct address_space *space, struct cursor list, bool permanent,
                               double listed_s);
/* Adds what /proc shows now through `tid`; with `replace`, forgets whatever it no longer shows. */
bool address_space_read_maps(struct address_space *space, pid_t tid, bool replace);
/* The program's own code, in a space that is not empty. If that is not known, the lowest mapping,
 * although under `ulimit -s unlimited` libraries lie lower. */
const struct mapping *address_space_program(const struct address_space *space);
/* Forgets what a dlclose may have removed. */
void address_space_forget_unloadable(struct address_space *space);
/* The mapping at an address, with its module looked up; or NULL. */
const struct mapping *address_space_find(struct address_space *space, uint64_t address);
/* The bytes that the file mapped at an address has there; or NULL. */
const unsigned char *address_space_code(struct address_space *space, uint64_t address,
                                        size_t length);
