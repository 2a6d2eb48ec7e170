/* Names the place in the user's own code where some time went. */
#pragma once

#include "writer/reduce/own_places.h"

/* The line that most of the time belongs to. `seconds` is indexed by stack. */
struct place place_of_most(const struct profile *profile, const number_array *seconds);
/* "function (file:line)", then the line's text and the call if they are known. Allocated. */
char *place_describe(const struct place *place);
