/* Makes frames of what the reader has read. interpreter.h describes these functions. */
#pragma once

#include "unwind/interpreter.h"

#define R_UNSUPPORTED "r-unsupported"

bool r_parse(struct unwinder *unwinder, const struct interpreter *interpreter,
             struct runtime_stack stack, struct interpreted_stack *out);
bool r_is_evaluator(struct unwinder *unwinder, const struct interpreter *interpreter,
                    const struct native_frame *native);
