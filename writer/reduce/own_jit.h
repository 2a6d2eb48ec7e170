/* Which of Java's, Node's and Julia's frames are the user's. */
#pragma once

#include "writer/reduce/profile.h"

void own_jit_mark(const struct profile *profile);
