/* Names a walk's native frames, and puts each run of Python frames where the evaluator ran them. */
#pragma once

#include "unwind/unwinder.h"

/* Joins `unwinder->walk` and a Python stack. False if that was torn. */
bool weave_stack(struct unwinder *unwinder, const struct interpreter *interpreter,
                 enum python_status status, struct cursor python, struct named_stack *out);
/* As `rename` in unwind.h. */
struct named_stack weave_again(struct unwinder *unwinder, struct named_stack stack);
