/* Tells the user's own code from libraries. It goes only by what a recording holds, so it gives the
 * same answer on any machine. docs/own-code.md has the rules. */
#pragma once

#include <jansson.h>

#include "writer/reduce/profile.h"

/* Patterns with which the user overrules those rules. */
struct own_code_wishes {
    text_array own, library;
};

/* Adds them to a run's description, if there are any. */
void own_code_describe(const struct own_code_wishes *wishes, json_t *description);
/* Sets `is_own` in every frame. `asked`, which may be NULL, beats the wishes in the summary. */
void own_code_mark(const struct profile *profile, const json_t *summary,
                   const struct own_code_wishes *asked);
