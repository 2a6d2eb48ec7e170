/* Where in the user's own code some time went, and the library call beneath it. */
#pragma once

#include "writer/reduce/profile.h"

struct place {
    /* The nearest frame of the user's own code, or the innermost if the stack has none. NULL if
     * there was no time at all. */
    const struct frame *frame;
    const struct frame *call; /* the library function that `frame` called, or NULL */
    long stack;               /* the heaviest of those counted */
    double seconds;
};

struct place place_of_stack(const struct profile *profile, long stack);
/* The line that most of the time belongs to. `seconds` is indexed by stack. */
struct place place_of_most(const struct profile *profile, const number_array *seconds);
/* "function (file:line)", then the line's text and the call if they are known. Allocated. */
char *place_describe(const struct place *place);
