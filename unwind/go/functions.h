/* Go's table of functions, .gopclntab, as Go 1.18 to 1.26 write it for 64-bit machines. Stripping
 * leaves it, since Go's own tracebacks need it. Nothing in it is trusted. */
#pragma once

#include "proc/base/array.h"
#include "proc/base/cursor.h"

enum { GO_INLINED_LIMIT = 64 };

struct go_table {
    struct cursor bytes;         /* from its header on */
    struct cursor function_data; /* which says what was inlined where */
};

/* Offsets are from the start of Go's code. */
struct go_function {
    uint32_t start, end;
    int32_t frame_bytes; /* at the offset that was asked for */
    bool is_root;        /* or it moves to another stack */
};

/* The texts are the table's own. */
struct go_place {
    const char *function, *file;
    int line;
    bool is_inlined;
};
typedef ARRAY(struct go_place) go_places;

/* Whether the bytes begin with a header of a known form. If so, `names_at` is set to where in them
 * the names lie. */
bool go_is_table(struct cursor bytes, uint64_t *names_at);
bool go_find_function(const struct go_table *table, uint64_t offset, struct go_function *out);
/* Appends the functions that were inlined at the offset, innermost first, and the one they are in.
 */
void go_find_places(const struct go_table *table, uint64_t offset, go_places *out);
