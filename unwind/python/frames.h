/* Makes frames of what the reader has read. interpreter.h describes these functions. */
#pragma once

#include "unwind/frames.h"
#include "unwind/interpreter.h"

bool python_parse(struct unwinder *unwinder, const struct interpreter *interpreter,
                  struct runtime_stack stack, struct interpreted_stack *out);
bool python_is_evaluator(struct unwinder *unwinder, const struct interpreter *interpreter,
                         const struct native_frame *native);

/* Appends the frames of a reader's `stack`, for which there are no native ones. */
void python_list_frames(struct frame_pool *pool, const struct python_reader *reader,
                        frame_list *out);
