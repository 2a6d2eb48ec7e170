/* Frames that only pass on a request for memory, and so are never its holder. */
#pragma once

#include "writer/reduce/profile.h"

/* The stack of the nearest caller that is no such frame. Own code must have been marked. */
long stack_without_allocator(const struct profile *profile, long stack);
