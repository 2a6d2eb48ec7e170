/* The forms in which Java, Node and Julia write their functions' names. */
#pragma once

#include "unwind/frames.h"

/* NULL if the label has none of those forms. `file` is NULL and `line` 0 if the table has none. */
const struct frame *jit_label_frame(struct frame_pool *pool, const char *label, const char *file,
                                    int line);
/* Whether the label is Julia's. The lines of such code are those of whatever was inlined. */
bool jit_label_is_julias(const char *label);
