/* Source lines and inlined calls, from DWARF. */
#pragma once

#include <elfutils/libdwfl.h>

#include "proc/base/map.h"

struct source_place {
    const char *function, *file; /* either may be NULL; they last as long as the module */
    int line;
    const char *directory; /* where it was compiled, which a relative `file` starts from; or NULL */
};
typedef ARRAY(struct source_place) source_places;

struct code_range {
    uint64_t start, end;
    Dwarf_Die entry;
};
typedef ARRAY(struct code_range) code_ranges;

/* One module's index. */
struct scopes {
    Dwarf_Addr bias;
    code_ranges units;
    struct map functions; /* from a unit to its code_ranges */
};

/* Into a zeroed index. It may look for a debug file, and decompress it. */
void scopes_load(struct scopes *scopes, Dwfl_Module *module);
/* The same for debug information that is open already, or NULL. */
void scopes_index(struct scopes *scopes, Dwarf *dwarf);
void scopes_deinit(struct scopes *scopes);
/* Appends at least one place: each inlined function, innermost first, and then the real one. */
void scopes_at(struct scopes *scopes, uint64_t address, source_places *out);
