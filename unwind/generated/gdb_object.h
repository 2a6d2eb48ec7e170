/* One ELF object that a compiler inside the job has loaded, with its sections' true addresses. */
#pragma once

#include "unwind/generated/code_table.h"
#include "unwind/generated/numba.h"
#include "unwind/names/scopes.h"

/* What all of one process's objects add to. Zeroed, it is empty. */
struct gdb_functions {
    struct code_index index;
    struct numba_loops loops;
};

struct gdb_object;

/* Adds its functions. NULL if it cannot be read, or is no such object. */
struct gdb_object *gdb_object_load(const struct code_process *process, uint64_t address,
                                   size_t length, struct gdb_functions *functions);
/* Removes them. */
void gdb_object_unload(struct gdb_object *object, struct gdb_functions *functions);
/* These two are for a function that an object has added. */
bool gdb_object_rules(const struct indexed_function *function, struct loose_rules *out);
/* Appends at least one place. The last is the function's own. */
void gdb_object_places(const struct indexed_function *function, uint64_t address,
                       source_places *out);
