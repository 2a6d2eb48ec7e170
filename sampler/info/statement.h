/* One statement of a source file, as a single line that is safe to store. */
#pragma once

#include "proc/activity.h"
#include "sampler/info/redact.h"

/* The statement that begins on the frame's line of `text`, which is its whole file, without
 * comments and secrets. Allocated; NULL if there is none. */
char *statement_at(const struct frame *frame, const char *text, const struct secrets *secrets);
