/* Unwinds a copy of a stack. Where the rules run out, it stops and says so: it never guesses. */
#pragma once

#include "unwind/native/stepper.h"

/* Replaces what `out` held. */
void walk_stack(struct address_space *space, const struct capture *capture, struct walk *out);
