/* Names a walk's native frames, and puts each run of interpreted frames where it was run. */
#pragma once

#include "unwind/unwinder.h"

/* Joins `unwinder->walk` and the interpreters' stacks. False if one was torn. */
bool weave_stack(struct unwinder *unwinder, const struct interpreters *interpreters,
                 const struct runtime_stack stacks[RUNTIME_COUNT], struct named_stack *out);
/* As `rename` in unwind.h. */
struct named_stack weave_again(struct unwinder *unwinder, struct named_stack stack);
