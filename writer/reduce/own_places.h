/* Where in the user's own code some time went, and the library call beneath it. */
#pragma once

#include <jansson.h>

#include "writer/reduce/profile.h"

struct place {
    /* The nearest frame of the user's own code, or the innermost with a name if the stack has none.
     * NULL if there was no time at all. */
    const struct frame *frame;
    const struct frame *call; /* the library function that `frame` called, or NULL */
    long stack;               /* the heaviest of those counted */
    double seconds;
    const struct frame *innermost; /* the last function with a name beneath `call`, or NULL */
};
typedef ARRAY(struct place) place_array;

struct place place_of_stack(const struct profile *profile, long stack);
/* Each function, line or module, with the call that takes most of its time; largest first.
 * `seconds` is indexed by stack. */
void places_rank(const struct profile *profile, const number_array *seconds, enum ranking_key key,
                 place_array *out);
/* Sets "call" and "innermost", each to a name or null. */
void place_set_call(json_t *row, const struct place *place);
/* Sets "function", "module", "file", "line" and "source". */
void place_set_line(json_t *row, const struct frame *frame);
/* Sets "hot_own" and "hot_own_lines" to the leading functions and lines. */
void places_set_leaders(const struct profile *profile, const number_array *seconds,
                        json_t *summary);
/* Sets "function" and "qualified_name". */
void place_set_names(json_t *row, const struct frame *frame);
