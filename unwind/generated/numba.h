/* The names that the author gave to what numba has compiled. Its symbols are mangled much as C++'s
 * are, with the Python module first. */
#pragma once

#include "unwind/frames.h"

/* The body of a parallel loop has a symbol that says nothing of its function. Zeroed, it is empty.
 */
struct numba_loops {
    struct map owners; /* their symbols, by a hash of the loop's name */
};

/* Does nothing unless `symbol` is of a loop that has no owner yet, and `owner` could be one. */
void numba_note_loop(struct numba_loops *loops, const char *symbol, const char *owner);
void numba_loops_deinit(struct numba_loops *loops);
/* NULL if the symbol is not numba's. */
const struct frame *numba_frame(const struct numba_loops *loops, const char *symbol,
                                const char *file, int line, struct frame_pool *pool);
/* Whether it is the way into the callee from Python, C or NumPy, and so has the same name. */
bool numba_wraps(const char *symbol, const char *callee);
