/* Says what a function is called, and whose it is. R's functions have no names of their own: a call
 * holds only the expression that gave the function, which is `FUN` for all that lapply runs. */
#pragma once

#include "unwind/r/source.h"

struct r_function {
    char name[R_NAME_BYTES];
    char package[R_NAME_BYTES]; /* empty for the user's own */
    char file[R_FILE_BYTES];    /* empty unless R kept the source */
    struct r_span span;
};

/* `callee` is the expression that the call starts with. */
void r_describe(struct r_heap *heap, const struct r_node *closure, uint64_t address,
                uint64_t callee, struct r_function *out);
