/* Turns what a runtime calls a piece of generated code into a frame. */
#pragma once

#include "proc/generated_modules.h"
#include "unwind/frames.h"

/* `file` is NULL and `line` 0 if the table has none. */
NEVER_NULL const struct frame *label_frame(struct frame_pool *pool, const char *label,
                                           const char *file, int line);
/* Whether it is one of the stubs through which `python -X perf` calls its own interpreter. */
bool label_is_trampoline(const char *label);
