/* A module's functions by address, from its symbol table. */
#pragma once

#include <elfutils/libdwfl.h>

#include "proc/base/array.h"

struct symbol {
    uint64_t address, size;
    const char *name;
    bool is_local;
};
typedef ARRAY(struct symbol) symbol_table;

/* It may look for a debug file. */
void symbols_load(symbol_table *symbols, Dwfl_Module *source);
/* The symbol that holds the address, or NULL. One with no size counts if it is at `function_start`.
 */
const char *symbols_at(const symbol_table *symbols, uint64_t address, uint64_t function_start);
